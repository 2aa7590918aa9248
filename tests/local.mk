include tests/unit/local.mk

EXTRA_DIST += tests/cases tests/pytest.ini \
	$(wildcard $(srcdir)/tests/*.py $(srcdir)/tests/harness/*.py)

# The black-box tests mostly wait, so more workers than cores pay off.
PYTEST_WORKERS = 6

.PHONY: check-black-box
check-black-box: all
	@test -n '$(PYTHON)' || { echo 'Install pytest, xdist, lxml and cryptography for Python,' \
		'then configure again.' >&2; exit 1; }
	$(AM_V_at)SMM='$(abs_builddir)/smm$(EXEEXT)' SMM_SHARED="$${SMM_SHARED:-$(SMM_SHARED)}" \
		PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -n $(PYTEST_WORKERS) --dist loadgroup $(PYTEST_FLAGS) $(srcdir)/tests

check-local: check-TESTS
	@$(MAKE) $(AM_MAKEFLAGS) check-black-box

# distcheck is there to show that the tarball is complete, which a few tests do as well as all.
AM_DISTCHECK_CONFIGURE_FLAGS = PYTEST_FLAGS='-m smoke' \
	SMM_SHARED='$(or $(SMM_SHARED),$(abs_top_srcdir)/../shared)'
