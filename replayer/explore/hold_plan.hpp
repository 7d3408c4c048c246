#pragma once

#include "replayer/explore/plan.hpp"

namespace halfdone {

// Parks no worker. It only keeps the acknowledgment back, so that the job shows all that it
// publishes.
PlannedInjection plan_hold_control(const Timeline& baseline, const CallLife& acknowledgment);

// One for each boundary that comes before a publication in that control's run.
Plan plan_holds(const PlannedInjection& control, const Timeline& its_run, const Timeline& baseline,
                bool exhaustive);

// The one with this id, if its boundary is one of the baseline's.
std::optional<PlannedInjection> find_hold(const Timeline& baseline, std::string_view id);

// The calls whose promise is checked: the first and last few from each site.
std::vector<const CallLife*> acknowledgments_in(const Timeline& baseline, bool exhaustive);

}  // namespace halfdone
