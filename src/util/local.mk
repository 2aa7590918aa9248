libsmm_a_SOURCES += \
	%D%/bell.c %D%/bell.h \
	%D%/buffer.h \
	%D%/clock.c %D%/clock.h \
	%D%/descriptors.c %D%/descriptors.h \
	%D%/digest.c %D%/digest.h \
	%D%/error.c %D%/error.h \
	%D%/fields.c %D%/fields.h \
	%D%/fs.c %D%/fs.h \
	%D%/header.c %D%/header.h \
	%D%/locked.h \
	%D%/log.c %D%/log.h \
	%D%/readings.c %D%/readings.h \
	%D%/sink.h \
	%D%/spare_blocks.c %D%/spare_blocks.h \
	%D%/stacks.c %D%/stacks.h \
	%D%/stamp.c %D%/stamp.h \
	%D%/take.c %D%/take.h \
	%D%/text.c %D%/text.h \
	%D%/waker.h

tests_unit_tests_SOURCES += tests/unit/test_text.c
