"""`intently init`: settings that fit the repository, a first test, schemas, skills, a workflow."""
