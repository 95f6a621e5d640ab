name: intently
description: >-
  Runs the intent tests that a change affects, says what is to blame for a failure, and offers a
  fix for a stale test.
branding:
  icon: check-circle
  color: green

inputs:
  config:
    description: The settings file, or its folder in a monorepo.
    default: intently.yaml
  token:
    description: For fetching the base commit and opening the fix pull request.
    default: ${{ github.token }}
  url:
    description: A deployed preview of the commit, to test in place of starting the app.
    default: ""
  shard:
    description: Such as `2/4`. Runs that share of the tests, for a later job to merge.
    default: ""
  mode:
    description: "`check`, `merge` (publish the shards' results as one) or `digest`."
    default: check
  fix:
    description: Whether to open fix pull requests. Without them, a fix is shown as a patch.
    default: "true"
  map:
    description: Whether a run on the default branch also learns which code each test runs.
    default: "true"

outputs:
  conclusion:
    description: "`success`, `failure`, or `neutral` for a failure in trial mode."
    value: ${{ steps.ci.outputs.conclusion || 'failure' }}
  causes:
    description: The causes of the failures, such as `data,product`.
    value: ${{ steps.ci.outputs.causes }}
  fix-pr:
    description: The address of the fix pull request, if one is open.
    value: ${{ steps.ci.outputs.fix-pr }}
  result:
    description: The path of the result, as JSON.
    value: ${{ steps.ci.outputs.result }}

runs:
  using: composite
  steps:
    - name: Get a Python of our own
      id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false

    - name: Name the caches and artifacts
      id: own
      shell: bash
      env:
        INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SHARD: ${{ inputs.shard }}
      run: >-
        sh "$GITHUB_ACTION_PATH/ghapp/action/python.sh"
        "$INPUT_PYTHON" -I "$GITHUB_ACTION_PATH/ghapp/action/bootstrap.py" prepare

    - name: Restore intently and its browser
      id: tools
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.tools }}
        key: ${{ steps.own.outputs.tools-key }}

    - name: Install intently and a browser
      id: install
      shell: bash
      env:
        INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        PLAYWRIGHT_BROWSERS_PATH: ${{ steps.own.outputs.tools }}/browsers
      run: >-
        sh "$GITHUB_ACTION_PATH/ghapp/action/python.sh"
        "$INPUT_PYTHON" -I "$GITHUB_ACTION_PATH/ghapp/action/bootstrap.py" install

    # Now, before any of the repository's commands could change them.
    - name: Cache intently and its browser
      if: steps.tools.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.tools }}
        key: ${{ steps.own.outputs.tools-key }}

    - name: Restore what was learned on the default branch
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/learned
        key: ${{ steps.own.outputs.name }}.learned-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.own.outputs.name }}.learned-

    - name: Restore the chat threads
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/threads
        key: ${{ steps.own.outputs.name }}.threads-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.own.outputs.name }}.threads-

    - name: Restore the app's installed packages
      if: inputs.mode == 'check'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/installs
        key: ${{ steps.own.outputs.installs-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.own.outputs.installs-key }}

    - name: Download the shards' results
      if: inputs.mode == 'merge'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ steps.own.outputs.name }}.shard-*
        path: ${{ steps.own.outputs.state }}/shards

    - name: Run intently
      id: ci
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_FIX: ${{ inputs.fix }}
        INPUT_MAP: ${{ inputs.map }}
        INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        INTENTLY_BROWSER: ${{ steps.install.outputs.browser }}
        INPUT_BIN: ${{ steps.own.outputs.tools }}/venv/bin
        INPUT_STATE: ${{ steps.own.outputs.state }}
        PLAYWRIGHT_BROWSERS_PATH: ${{ steps.own.outputs.tools }}/browsers
      run: >-
        exec sh "$GITHUB_ACTION_PATH/ghapp/action/python.sh"
        "$INPUT_BIN/python" -I "$INPUT_BIN/intently" ci
        --config="$INPUT_CONFIG" --state="$INPUT_STATE" --out="$INPUT_STATE/out"

    - name: Upload the report
      if: ${{ !cancelled() && steps.ci.outputs.result }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true # a full quota must not change the verdict
      with:
        name: ${{ steps.own.outputs.artifact }}
        path: ${{ steps.own.outputs.state }}/out
        overwrite: true

    - name: Upload the record for the digest
      if: ${{ !cancelled() && steps.ci.outputs.record }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: ${{ steps.ci.outputs.record }}
        path: ${{ steps.own.outputs.state }}/record
        retention-days: 15
        overwrite: true

    - name: Upload which weakenings were shown
      if: ${{ !cancelled() && steps.ci.outputs.shown }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true # without it the label accepts nothing
      with:
        name: ${{ steps.ci.outputs.shown }}
        path: ${{ steps.own.outputs.state }}/shown
        overwrite: true

    - name: Keep the chat threads
      if: ${{ always() && steps.ci.outputs.threads }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/threads
        key: ${{ steps.own.outputs.name }}.threads-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Keep what was learned
      if: ${{ !cancelled() && steps.ci.outputs.learned }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/learned
        key: ${{ steps.own.outputs.name }}.learned-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Keep the app's installed packages
      if: ${{ !cancelled() && steps.ci.outputs.installs }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.own.outputs.state }}/installs
        key: ${{ steps.own.outputs.installs-key }}${{ github.run_id }}-${{ github.run_attempt }}
