EXTRA_DIST += $(wildcard $(srcdir)/%D%/*.py $(srcdir)/%D%/*.c $(srcdir)/%D%/*.h)

# `make check` runs the same scenarios at a small size. For a few: make torture PYTEST_FLAGS='-k X'
.PHONY: torture
torture: all
	$(AM_V_at)SMM='$(abs_builddir)/smm$(EXEEXT)' SMM_SHARED="$${SMM_SHARED:-$(SMM_SHARED)}" \
		SMM_TORTURE=full PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -n $(PYTEST_WORKERS) $(PYTEST_FLAGS) $(srcdir)/%D%
