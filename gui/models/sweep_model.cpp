#include "gui/models/sweep_model.hpp"

#include <fmt/core.h>

#include "gui/models/wording.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::gui {

void SweepModel::reset(std::shared_ptr<const Recording> recording) {
  beginResetModel();
  recording_ = std::move(recording);
  sites_.clear();
  places_.clear();
  std::map<std::string, int> by_place;
  std::map<std::pair<ProcessId, StackId>, int> by_stack;
  for (const Verdict& verdict : recording_->exploration.verdicts) {
    const Tried* tried = recording_->tried_by_id(verdict.injection.id);
    const Boundary* boundary = tried != nullptr ? tried->boundary : nullptr;
    const auto [known, is_new] = by_stack.try_emplace(
        boundary != nullptr ? std::pair(boundary->process, boundary->stack) : std::pair(0U, 0U));
    if (is_new) {
      const Frame* own = boundary != nullptr
                             ? recording_->names_of(boundary->process)->own_frame(boundary->stack)
                             : nullptr;
      const Site site = own != nullptr ? Site{describe_place(*own, recording_->directory()),
                                              source_line(recording_->sources, *own)}
                                       : Site{"before a first step"};
      known->second = by_place.try_emplace(site.place, sites_.size()).first->second;
      if (known->second == std::ssize(sites_)) {
        sites_.push_back(site);
      }
    }
    Site& site = sites_[known->second];
    places_.emplace_back(known->second, site.items.size());
    site.items.push_back({&verdict, boundary});
    site.worst =
        verdict.grade > site.items[site.worst].verdict->grade ? site.items.size() - 1 : site.worst;
  }
  endResetModel();
}

const SweepModel::Item& SweepModel::item(const QModelIndex& index) const {
  if (index.internalId() == 0) {
    return sites_[index.row()].items[sites_[index.row()].worst];
  }
  return sites_[index.internalId() - 1].items[index.row()];
}

QModelIndex SweepModel::index_of(const Verdict* verdict) const {
  const auto [site, row] = places_.at(verdict - recording_->exploration.verdicts.data());
  return createIndex(row, 0, site + 1);
}

QModelIndex SweepModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent)
             ? createIndex(row, column, parent.isValid() ? parent.row() + 1 : 0)
             : QModelIndex();
}

QModelIndex SweepModel::parent(const QModelIndex& child) const {
  return child.isValid() && child.internalId() != 0
             ? createIndex(static_cast<int>(child.internalId() - 1), 0)
             : QModelIndex();
}

int SweepModel::rowCount(const QModelIndex& parent) const {
  if (!parent.isValid()) {
    return static_cast<int>(sites_.size());
  }
  return parent.internalId() == 0 && parent.column() == 0
             ? static_cast<int>(sites_[parent.row()].items.size())
             : 0;
}

std::string SweepModel::site_text(const Site& site, int column) {
  const Grade worst = site.items[site.worst].verdict->grade;
  switch (column) {
    case kWhere:
      return site.place;
    case kVerdict:
      return fmt::format(
          "{} {}/{}", name_of(worst),
          std::ranges::count(site.items, worst, [](const Item& one) { return one.verdict->grade; }),
          site.items.size());
    case kWhy:
      return site.code;
    default:
      return {};
  }
}

std::string SweepModel::item_text(const Item& item, int column) const {
  const Boundary* boundary = item.boundary;
  switch (column) {
    case kId:
      return item.verdict->injection.id;
    case kVerdict:
      return std::string(name_of(item.verdict->grade));
    case kWhere:
      return describe_injection(item.verdict->injection);
    case kWhy:
      return describe_verdict(*recording_, *item.verdict);
    case kBoundary:
      return boundary == nullptr ? "" : boundary->latent ? "latent" : "observed";
    default: {
      const Task* task = boundary != nullptr
                             ? recording_->names_of(boundary->process)->defined_task(boundary->task)
                             : nullptr;
      return task != nullptr ? task->name : "";
    }
  }
}

QVariant SweepModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) {
    return {};
  }
  const Item& own = item(index);
  if ((role == kGradeRole || role == kSortRole) && index.column() == kVerdict) {
    return static_cast<int>(own.verdict->grade);
  }
  if (role == kSortRole && index.column() == kWhere && index.internalId() != 0) {
    return own.boundary != nullptr ? qulonglong{own.boundary->event} : 0;
  }
  if (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != kSortRole) {
    return {};
  }
  QString text = (role == Qt::ToolTipRole ? shown : shown_briefly)(
      index.internalId() == 0 ? site_text(sites_[index.row()], index.column())
                              : item_text(own, index.column()));
  if (role == kSortRole && index.column() == kWhere) {
    const qsizetype digits = text.lastIndexOf(':') + 1;
    return text.left(digits) + text.mid(digits).rightJustified(10);  // line 9 comes before line 10
  }
  if (role == Qt::ToolTipRole) {
    return as_tooltip(text);
  }
  return index.column() == kWhere ? text.section('/', -1) : text;
}

QVariant SweepModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array kTitles{"Site and injection", "Verdict", "Code, finding or reason", "Id",
                               "Boundary",           "Task"};
  return orientation == Qt::Horizontal && role == Qt::DisplayRole && section >= 0 &&
                 section < kColumns
             ? kTitles.at(section)
             : QVariant();
}

}  // namespace halfdone::gui
