"""A walk through the real app, one step at a time, that becomes a test.

A coding agent, a recording and `intently init` all write their tests this way.
"""
