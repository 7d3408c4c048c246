#pragma once

#include <string>
#include <vector>

#include "replayer/analysis/judge.hpp"

// "Once this function has returned, that job publishes nothing more."
namespace halfdone {

struct Publication {
  EventIndex at = 0;
  TaskId task = 0;
  std::string resource;
  std::string summary;
  std::string site;
};

// Of the job that this call acknowledges, in order, whether before the call or after it.
std::vector<Publication> publications_of(const Timeline& run, const CallLife& acknowledgment);

// "after Export.cancel returns, job 7 publishes nothing more through Export.publish"
std::string describe_requirement(const Timeline& run, const CallLife& acknowledgment);

std::optional<Judgement> judge_hold(const Timeline& injected, const Timeline& baseline,
                                    const Question& question);

}  // namespace halfdone
