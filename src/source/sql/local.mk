libsmm_a_SOURCES += \
	%D%/audit.c %D%/audit.h \
	%D%/audit_script.c %D%/audit_script.h \
	%D%/batch.c %D%/batch.h \
	%D%/clock.c %D%/clock.h \
	%D%/copy.c %D%/copy.h \
	%D%/failures.c %D%/failures.h \
	%D%/hash.c %D%/hash.h \
	%D%/key.c %D%/key.h \
	%D%/layout.c %D%/layout.h \
	%D%/notes.c %D%/notes.h \
	%D%/options.h \
	%D%/orders.c %D%/orders.h \
	%D%/position.c %D%/position.h \
	%D%/query.c %D%/query.h \
	%D%/run.c %D%/run.h \
	%D%/scan.c %D%/scan.h \
	%D%/seen.c %D%/seen.h \
	%D%/sheaf.c %D%/sheaf.h \
	%D%/sql_source.c %D%/sql_source.h

tests_unit_tests_SOURCES += tests/unit/test_row_key.c
