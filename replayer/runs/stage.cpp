#include "replayer/runs/stage.hpp"

#include <fmt/format.h>

#include "recorder/probe/contract_text.hpp"

namespace halfdone {

Stage::Stage(world::Mode mode, const Survey& survey)
    : brief(*static_cast<world::Brief*>(memory.replayer_area())) {
  std::string contracts;
  for (const Contract& contract : survey.contracts) {
    contracts += probe::pack_contract(contract);
  }
  if (contracts.size() >= sizeof brief.contracts) {
    throw std::runtime_error(
        fmt::format("the contracts take more than {} KiB", sizeof brief.contracts >> 10));
  }
  brief.contracts_size = contracts.copy(brief.contracts, contracts.size());
  brief.detail = survey.detail;
  brief.mode = mode;
  std::filesystem::create_directory(files);
  set_text(brief.scratch, files.native());
}

}  // namespace halfdone
