#pragma once

#include "tests/unit/formats/support.hpp"

// These pick values, so call them only inside a RapidCheck property.
namespace halfdone::test {

EventList any_events();
Contents any_contents();

}  // namespace halfdone::test
