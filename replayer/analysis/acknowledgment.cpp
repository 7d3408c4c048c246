#include "replayer/analysis/acknowledgment.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostShown = 3;

std::vector<const Contract*> outlets_of(const Timeline& run, const CallLife& acknowledgment) {
  std::vector<const Contract*> outlets;
  for (const Contract* own : run.contracts_of(acknowledgment, Role::acknowledgment)) {
    std::ranges::copy_if(run.contracts, std::back_inserter(outlets), [&](const Contract* other) {
      return other->role >= Role::publication && other->role <= Role::publishedSocket &&
             other->partner == own->name && std::ranges::count(outlets, other) == 0;
    });
  }
  return outlets;
}

// With no argument to tell jobs by, each object of the class that has both methods is one.
bool is_same_job(const Timeline& run, const CallLife& acknowledgment, const CallLife& call) {
  if (acknowledgment.handed.fingerprint != 0) {
    return acknowledgment.handed.fingerprint == call.handed.fingerprint;
  }
  return acknowledgment.object == call.object || acknowledgment.object == 0 || call.object == 0 ||
         run.resource_name(acknowledgment.object) != run.resource_name(call.object);
}

// A relative path may leave out any of its first folders.
bool matches(const Contract& outlet, const CallLife& acknowledgment, std::string_view name) {
  constexpr std::string_view kJob = "{job}";
  std::string pattern = outlet.name;
  for (std::size_t at = pattern.find(kJob); at != std::string::npos;
       at = pattern.find(kJob, at + acknowledgment.handed.text.size())) {
    pattern.replace(at, kJob.size(), acknowledgment.handed.text);
  }
  const std::string whole(name);
  return fnmatch(pattern.c_str(), whole.c_str(), 0) == 0 ||
         fnmatch(("*/" + pattern).c_str(), whole.c_str(), 0) == 0;
}

void add_calls(const Timeline& run, const CallLife& acknowledgment, const Contract* outlet,
               std::vector<Publication>& found) {
  for (const CallLife& call : run.calls) {
    if (call.has(roles_of(Role::publication)) && call.has_succeeded() &&
        std::ranges::count(run.contracts_of(call, Role::publication), outlet) > 0 &&
        is_same_job(run, acknowledgment, call)) {
      found.push_back({call.ended, call.task, call.name(), short_name(call.name()) + " published",
                       run.site_of(call)});
    }
  }
}

void add_writes(const Timeline& run, const CallLife& acknowledgment, const Contract& outlet,
                std::vector<Publication>& found) {
  const bool to_file = outlet.role == Role::publishedFile;
  const auto add = [&](EventIndex at, TaskId task, const std::string& name, std::string summary) {
    found.push_back({at, task, name, std::move(summary), run.site_of_work(task, at)});
  };
  for (const auto& [id, life] : run.resources) {
    if (life.resource.type != (to_file ? ResourceType::file : ResourceType::stream) ||
        !matches(outlet, acknowledgment, life.resource.name)) {
      continue;
    }
    const std::string name = run.resource_name(id);
    for (const Movement& write : life.movements) {
      if (write.outgoing) {
        add(write.at, write.task, name,
            to_file ? fmt::format("wrote {} to {}", count_of(write.size, "byte"), name)
                    : fmt::format("sent {} to {}", quote_bytes(write.bytes), name));
      }
    }
  }
  for (const Renaming& renaming : run.renamings) {
    if (to_file && matches(outlet, acknowledgment, renaming.path)) {
      const std::string name(relative_to(run.process().command.directory, renaming.path));
      add(renaming.at, renaming.task, name, "renamed a file to " + name);
    }
  }
}

}  // namespace

std::vector<Publication> publications_of(const Timeline& run, const CallLife& acknowledgment) {
  std::vector<Publication> found;
  for (const Contract* outlet : outlets_of(run, acknowledgment)) {
    if (outlet->role == Role::publication) {
      add_calls(run, acknowledgment, outlet, found);
    } else {
      add_writes(run, acknowledgment, *outlet, found);
    }
  }
  std::ranges::stable_sort(found, {}, &Publication::at);
  return found;
}

std::string describe_requirement(const Timeline& run, const CallLife& acknowledgment) {
  std::vector<std::string> outlets;
  for (const Contract* outlet : outlets_of(run, acknowledgment)) {
    outlets.push_back(outlet->role == Role::publication ? "through " + short_name(outlet->name)
                                                        : "to " + outlet->name);
  }
  const std::string_view job = acknowledgment.handed.text;
  return fmt::format("after {} returns at {}, {} publishes nothing more {}",
                     short_name(acknowledgment.name()), run.site_of(acknowledgment),
                     job.empty() ? "the job" : fmt::format("job {}", job),
                     fmt::join(outlets, " or "));
}

std::optional<Judgement> judge_hold(const Timeline& injected, const Timeline& baseline,
                                    const Question& question) {
  const TaskLife* worker = injected.task_with_lineage(question.worker);
  const auto parking = std::ranges::find_if(injected.injections, [&](EventIndex at) {
    return worker != nullptr && injected.events()[at].subject == worker->task.id;
  });
  if (parking == injected.injections.end() || question.acknowledgment == nullptr) {
    return std::nullopt;
  }
  const Suspension& wait = worker->suspension_by(*parking);
  const CallLife* acknowledgment = injected.counterpart(baseline, *question.acknowledgment);
  Judgement judgement{
      .finding = {.injection = question.injection,
                  .process = injected.process().id,
                  .stack = injected.frames(wait.stack != 0 ? wait.stack : worker->started_by),
                  .circumstance = fmt::format("task {} was parked there{}", worker->task.name,
                                              wait.stack != 0 ? "" : ", before its first step"),
                  .landed = *parking}};
  if (acknowledgment == nullptr || acknowledgment->started > wait.resumed) {
    judgement.schedule = Judgement::Schedule::neverAsked;
    judgement.reason = "the program asks for the acknowledgment only once the worker is past here";
  } else if (acknowledgment->ended > wait.resumed || !acknowledgment->has_succeeded()) {
    judgement.schedule = Judgement::Schedule::waited;
    judgement.reason = "the acknowledgment did not succeed while the worker was parked";
  }
  if (acknowledgment == nullptr || !acknowledgment->has_succeeded()) {
    return judgement;
  }
  std::vector<Publication> late = publications_of(injected, *acknowledgment);
  std::erase_if(late, [&](const Publication& one) { return one.at < acknowledgment->ended; });
  if (late.empty()) {
    return judgement;
  }
  Finding& finding = judgement.finding;
  finding.kind = kind::kPublishAfterAck;
  finding.harm = {fmt::format("{} had already returned at {}", short_name(acknowledgment->name()),
                              injected.site_of(*acknowledgment))};
  std::set<std::pair<std::string_view, std::string_view>> told;
  for (const Publication& one : late) {
    if (told.size() == kMostShown || !told.emplace(one.site, one.summary).second) {
      continue;
    }
    finding.leaks.push_back({one.resource, one.summary + ", once the task was released",
                             Fate::leaked, one.task, one.at, acknowledgment->ended, one.site});
  }
  judgement.kind = Judgement::Kind::harm;
  judgement.reason.clear();
  judgement.effects = finding.leaks;
  judgement.outcome = {Outcome::Kind::failed, late.front().site, finding.harm, late.front().at};
  apply_suppressions(judgement, injected, {&wait});
  return judgement;
}

}  // namespace halfdone
