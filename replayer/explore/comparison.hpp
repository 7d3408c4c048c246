#pragma once

#include "replayer/explore/trial.hpp"

namespace halfdone {

// Replays the witness and the baseline up to the operation's end, and adds to the finding how their
// objects differ. `clean` is a run in which cancelling the same operation did no harm, or null.
void compare_objects(Finding& finding, Examiner& examiner, const Trial& witness,
                     const Trial* clean);

}  // namespace halfdone
