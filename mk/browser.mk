# The tests that open the page in Chromium and run notebooks. `make test` skips them where those
# large packages are missing; this target installs them.

.PHONY: test-browser
test-browser: test-programs
	@scripts/install-deps.sh browser
	CLUSTERAN_BUILD=$(abspath $(BUILD)) CLUSTERAN_NO_SKIP=1 \
	    $(PYTEST) -q tests/cli/test_page.py tests/cli/test_notebook.py $(PYTEST_ARGS)
