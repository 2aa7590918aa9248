libsmm_a_SOURCES += \
	%D%/bundle.c %D%/bundle.h \
	%D%/database.c %D%/database.h \
	%D%/peek.c %D%/peek.h \
	%D%/receipts.c %D%/receipts.h \
	%D%/request_name.c %D%/request_name.h \
	%D%/tray.c %D%/tray.h

tests_unit_tests_SOURCES += tests/unit/test_tray.c
