#include "replayer/analysis/peers.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "recorder/probe/address.hpp"

namespace halfdone {

Peers find_peers(const RecordedRun& run, ProcessId only) {
  Peers peers;
  for (const auto& [id, process] : run.processes) {
    if (only != 0 && id != only) {
      continue;
    }
    for (const Resource& resource : process.definitions.resources) {
      if (resource.endpoint == Endpoint::connected && !resource.name.empty()) {
        peers.outside.insert(resource.name);
      }
    }
    run.for_each_block(id, [&](const EventList& events) {
      for (std::size_t index = 0; index < events.size(); ++index) {
        const Event event = events[index];
        if (event.kind == EventKind::bound) {
          peers.own.emplace(event.data);
          peers.exclusive = peers.exclusive || event.detail != 0;
        }
      }
    });
  }
  std::erase_if(peers.outside, [&](const std::string& name) {
    return std::ranges::any_of(probe::bindings_for(name),
                               [&](const std::string& bound) { return peers.own.contains(bound); });
  });
  return peers;
}

}  // namespace halfdone
