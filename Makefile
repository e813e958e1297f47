# Each goal first installs whatever it lacks; see docs/install.md.
.PHONY: run test test-lowest lint bench

BIN := .venv/bin

# The shell looks for xvfb-run, because set-up may have installed it after make read this file.
# Qt is told to use X11, or on a Wayland desktop it would open its windows on the real screen.
ON_VIRTUAL_SCREEN = on_virtual_screen() { \
	if command -v xvfb-run >/dev/null; \
	then QT_QPA_PLATFORM=xcb xvfb-run -a -s '-screen 0 1920x1200x24' "$$@"; \
	else "$$@"; fi; }; on_virtual_screen

run:
	@sh scripts/set-up.sh run
	@$(BIN)/python main.py $(ARGS)

test:
	@sh scripts/set-up.sh test
	@$(ON_VIRTUAL_SCREEN) $(BIN)/python -m pytest $(ARGS)

test-lowest:
	@sh scripts/set-up.sh lowest
	@$(ON_VIRTUAL_SCREEN) .venv-lowest/bin/python -m pytest $(ARGS)

lint:
	@sh scripts/set-up.sh test
	.tools/bin/uv lock --check --system-certs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The two variables would hold OpenBLAS to slower kernels than the processor has.
bench:
	@sh scripts/set-up.sh bench
	@unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; \
		$(ON_VIRTUAL_SCREEN) $(BIN)/python -m tests.benchmarks $(ARGS)
