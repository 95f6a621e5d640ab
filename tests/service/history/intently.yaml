# The history's own browser tests. test_pages.py runs them against the real service, once it has
# written the runs of `past.busy_months`.
tests: tests
app:
  disposable: true
logins:
  reader: _sign-in.yaml
vars:
  repository: ${env.REPOSITORY}
