#pragma once

#include <QString>

#include "gui/models/scene.hpp"

// What the window says of a point, a lane, a choice or an injection.
namespace halfdone::gui {

// Recorded text, with what could hide or reorder other text made visible.
QString shown(std::string_view text);
// Also, a place outside the project goes by the name of its file alone, and a closure is
// outer.inner.
QString shown_briefly(std::string_view text);
// For the places where Qt would take text for markup.
QString as_tooltip(const QString& text);

// Where a wait is, by its line of source if the recording has that.
std::string describe_wait(const Track& track, const Recording& recording, StackId stack);
// A few words, to stand beside the point.
std::string label_of(const Track& track, Slot slot);
std::string sentence_of(const Scene& scene, Side side, Slot slot);
// Of the code that the point belongs to, or 0.
StackId stack_of(const Track& track, Slot slot);

std::string title_of(const Lane& lane);
std::string title_of(const Recording& recording, const Choice& choice);
// "deadline, turn 2, late"
std::string describe_injection(const Injection& injection);
std::string describe_verdict(const Recording& recording, const Verdict& verdict);

}  // namespace halfdone::gui
