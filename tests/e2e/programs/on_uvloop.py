"""Runs the script that it is given, with uvloop in place of asyncio's own loop."""

import asyncio
import functools
import os
import runpy
import sys

import uvloop

asyncio.run = functools.partial(asyncio.run, loop_factory=uvloop.new_event_loop)
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[1]))
runpy.run_path(sys.argv[1], run_name="__main__")
