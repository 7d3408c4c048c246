#pragma once

#include <list>
#include <string>

#include "replayer/analysis/timeline.hpp"

namespace halfdone::cli {

// Throws now if the report could not be written later, beside a recording at `output`.
void require_json_path(const std::string& path, const std::string& output = {});

// A path of "-" is standard output. With timelines, it also lists their tasks and boundaries.
void write_json(const std::string& path, const RecordedRun& baseline,
                const Exploration& exploration, const std::list<Timeline>& timelines = {});

}  // namespace halfdone::cli
