// Boost.Asio includes this as its custom handler tracking, before it defines awaitables.
#pragma once

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include "halfdone/detail/asio_promise.hpp"

#define HALFDONE_ASIO boost::asio
#include "halfdone/detail/asio_hooks.ipp"

// NOLINTBEGIN(bugprone-macro-parentheses): Asio passes the arguments in parentheses
#define BOOST_ASIO_HANDLER_CREATION(arguments) \
  ::halfdone::detail::operation_created<::boost::asio::detail::TypesForHalfdone> arguments
// NOLINTEND(bugprone-macro-parentheses)

#define BOOST_ASIO_INHERIT_TRACKED_HANDLER
#define BOOST_ASIO_ALSO_INHERIT_TRACKED_HANDLER
#define BOOST_ASIO_HANDLER_TRACKING_INIT (void)0
#define BOOST_ASIO_HANDLER_LOCATION(arguments) (void)0
#define BOOST_ASIO_HANDLER_COMPLETION(arguments) (void)0
#define BOOST_ASIO_HANDLER_INVOCATION_BEGIN(arguments) (void)0
#define BOOST_ASIO_HANDLER_INVOCATION_END (void)0
#define BOOST_ASIO_HANDLER_OPERATION(arguments) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_REGISTRATION(arguments) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_DEREGISTRATION(arguments) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_READ_EVENT 0
#define BOOST_ASIO_HANDLER_REACTOR_WRITE_EVENT 0
#define BOOST_ASIO_HANDLER_REACTOR_ERROR_EVENT 0
#define BOOST_ASIO_HANDLER_REACTOR_EVENTS(arguments) (void)0
#define BOOST_ASIO_HANDLER_REACTOR_OPERATION(arguments) (void)0
