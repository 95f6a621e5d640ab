"""`intently mcp`: tools with which a coding agent walks the app and keeps the walk as a test."""
