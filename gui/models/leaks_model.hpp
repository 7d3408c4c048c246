#pragma once

#include <QStandardItemModel>

#include "gui/models/session.hpp"

namespace halfdone::gui {

// The effects, state, ownership and waits that belong to the selection, in sections.
class LeaksModel : public QStandardItemModel {
 public:
  enum Role : int {  // NOLINT(performance-enum-size)
    kLeakRole = Qt::UserRole + 16,
    kSlotRole,  // with kSideRole
    kSideRole,
    kInjectionRole,
  };

  explicit LeaksModel(const Session& session, QObject* parent = nullptr);

  // False if it would show the same as before.
  bool refresh(bool scene_is_new);

 private:
  QStandardItem* add_section(const std::string& title);
  static QStandardItem* add_row(QStandardItem* section, std::string_view first,
                                std::string_view what, std::string_view site = {});
  static QStandardItem* add_effect(QStandardItem* section, const Effect& effect);
  void add_verdict(const Verdict& verdict);
  void add_boundary(Slot slot);
  void add_account(const Finding& account);
  void add_hang(const Track& track);

  const Session& session_;
  std::pair<Slot, std::string> subject_{kNone, ""};
};

}  // namespace halfdone::gui
