# In a build with -fsanitize=thread: make check TSAN_SHIM=tests/tsan/glib.o
TSAN_SHIM =
LDADD += $(TSAN_SHIM)
EXTRA_smm_DEPENDENCIES = $(TSAN_SHIM)
EXTRA_tests_unit_tests_DEPENDENCIES = $(TSAN_SHIM)

# Only here so that automake knows how to compile and distribute the file.
EXTRA_LIBRARIES = tests/tsan/libshim.a
tests_tsan_libshim_a_SOURCES = %D%/glib.c
