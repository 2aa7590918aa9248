EXTRA_DIST += $(wildcard $(srcdir)/%D%/*.py $(srcdir)/%D%/*.c $(srcdir)/%D%/*.h)
CLEANFILES += %D%/faults.so

# Without CFLAGS: it must not bring a sanitizer, or fortified headers, of its own.
%D%/faults.so: %D%/faults.c %D%/unsynced.c %D%/unsynced.h
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE $(AM_CFLAGS) -g -shared -fPIC -o $@ $(filter %.c,$^) -ldl

check-black-box torture: %D%/faults.so

# `make check` runs the same scenarios at a small size. For a few: make torture PYTEST_FLAGS='-k X'
.PHONY: torture
torture: all
	$(AM_V_at)SMM='$(abs_builddir)/smm$(EXEEXT)' SMM_SHARED="$${SMM_SHARED:-$(SMM_SHARED)}" \
		SMM_TORTURE=full PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -n $(PYTEST_WORKERS) $(PYTEST_FLAGS) $(srcdir)/%D%
