"""Runs unittest tests by name and writes each outcome: run_cpython_tests.py RESULTS NAME..."""

import json
import sys
import unittest

# These, all in test_events, listen on every interface and not only on loopback.
LEFT_OUT = (
    "EventLoopTests.test_create_server",
    "EventLoopTests.test_create_server_addr_in_use",
    "EventLoopTests.test_create_server_dual_stack",
    "EventLoopTests.test_create_server_reuse_port",
    "EventLoopTests.test_create_server_sock",
    "EventLoopTests.test_server_close",
    "TestServer.test_get_loop",
)


def flatten(suite):
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def main(results, *names):
    found = flatten(unittest.defaultTestLoader.loadTestsFromNames(names))
    tests = [test for test in found if not test.id().endswith(LEFT_OUT)]
    outcomes = {}

    class Result(unittest.TextTestResult):
        def startTest(self, test):
            super().startTest(test)
            outcomes[test.id()] = "passed"

    result = unittest.TextTestRunner(resultclass=Result).run(unittest.TestSuite(tests))
    for outcome, entries in [
        ("skipped", result.skipped),
        ("failed", result.failures + result.errors),
    ]:
        for test, _ in entries:
            outcomes[getattr(test, "test_case", test).id()] = (
                outcome  # a subtest counts as its test
            )
    with open(results, "w") as file:
        json.dump(outcomes, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
