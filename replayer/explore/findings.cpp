#include "replayer/explore/findings.hpp"

#include <algorithm>

#include "replayer/analysis/kinds.hpp"

namespace halfdone {
namespace {

bool is_explained(const Finding& finding) { return !kind::is_unexplained(finding.kind); }

// One deadline that leads to the same harm is one bug, at whichever await it lands.
Findings::Symptom symptom(const PlannedInjection& planned, const Judgement& judgement) {
  const Finding& finding = judgement.finding;
  const std::string harm = judgement.outcome.kind == Outcome::Kind::hung
                               ? finding.harm.back()
                               : judgement.outcome.signature;
  const world::Trigger& trigger = planned.trigger;
  if (judgement.stall) {
    return std::tuple(std::uint64_t{planned.injection.process}, std::uint64_t{0}, harm);
  }
  return std::tuple(trigger.anchor.task, trigger.call_site + trigger.timer, finding.kind + harm);
}

// A run that the ledger explains makes a better witness than any that it does not.
Findings::Simplicity simplicity(const PlannedInjection& planned, const Judgement& judgement) {
  return {judgement.finding.leaks.empty(),
          judgement.stall ? judgement.stall->is_elsewhere
                          : planned.trigger.anchor.site == 0 && planned.trigger.before_step,
          planned.complexity(), planned.position, planned.injection.id};
}

}  // namespace

bool Findings::is_news(const PlannedInjection& planned, const Judgement& judgement) {
  if (judgement.kind == Judgement::Kind::clean) {
    return false;
  }
  const Found* known =
      same_bug(planned, judgement,
               judgement.kind == Judgement::Kind::harm ? Grade::confirmed : Grade::suspected);
  return known == nullptr || !known->signatures.contains(judgement.outcome.signature) ||
         simplicity(planned, judgement) < simplicity(known->planned, *known->witness.judgement);
}

bool Findings::repeats_hang(const PlannedInjection& planned, const Judgement& judgement) {
  return judgement.kind == Judgement::Kind::harm && hangs_.contains(judgement.outcome.lines) &&
         same_bug(planned, judgement, Grade::confirmed) != nullptr;
}

Findings::Found* Findings::same_bug(const PlannedInjection& planned, const Judgement& judgement,
                                    Grade grade) {
  const auto found = std::ranges::find_if(found_, [&](const Found& other) {
    // A run that no leak explains may share its place with one bug and its harm with another, and
    // must not join the two.
    const auto shared = other.symptoms.find(symptom(planned, judgement));
    return other.finding.grade == grade &&
           (is_same_bug(other.finding, judgement.finding) ||
            (shared != other.symptoms.end() &&
             (shared->second || !is_explained(other.finding) || !is_explained(judgement.finding))));
  });
  return found != found_.end() ? &*found : nullptr;
}

const Finding* Findings::add(const Timeline& baseline, const PlannedInjection& planned, Trial trial,
                             Grade grade, bool may_witness) {
  const Judgement judgement = *trial.judgement;
  Finding finding = judgement.finding;
  finding.grade = grade;
  Found* known = same_bug(planned, judgement, grade);
  const bool is_new = known == nullptr;
  if (is_new) {
    known = &found_.emplace_back(Found{finding, &baseline, planned, std::move(trial)});
  } else if (may_witness && simplicity(planned, judgement) <
                                simplicity(known->planned, *known->witness.judgement)) {
    finding.shownBy = std::move(known->finding.shownBy);
    *known = {finding,
              &baseline,
              planned,
              std::move(trial),
              std::move(known->signatures),
              std::move(known->symptoms),
              std::move(known->tests)};
  }
  if (grade == Grade::confirmed && judgement.outcome.kind == Outcome::Kind::hung) {
    hangs_.insert(judgement.outcome.lines);
  }
  known->symptoms[symptom(planned, judgement)] |= is_explained(judgement.finding);
  if (!baseline.test().empty()) {
    known->tests.insert(baseline.test());
  }
  known->signatures.insert(judgement.outcome.signature);
  known->finding.shownBy.push_back(planned.injection.id);
  return is_new ? &known->finding : nullptr;
}

std::vector<Findings::Found> Findings::in_order() && {
  std::ranges::stable_sort(found_, {}, [](const Found& found) {
    return std::pair(found.finding.grade != Grade::confirmed,
                     simplicity(found.planned, *found.witness.judgement));
  });
  std::vector<Found> kept;
  for (Found& found : found_) {
    const auto earlier = std::ranges::find_if(
        kept, [&](const Found& other) { return is_same_bug(other.finding, found.finding); });
    if (earlier == kept.end()) {
      kept.push_back(std::move(found));
    } else if (earlier->finding.grade == found.finding.grade) {
      std::ranges::move(found.finding.shownBy, std::back_inserter(earlier->finding.shownBy));
      earlier->tests.merge(found.tests);
    }
  }
  for (Found& found : kept) {
    found.tests.erase(found.baseline->test());
    for (const std::string& test : found.tests) {
      found.finding.circumstance += "\nand also in " + test;
    }
  }
  return kept;
}

}  // namespace halfdone
