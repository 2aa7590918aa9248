libsmm_a_SOURCES += \
	%D%/outcome.c \
	%D%/transport.c %D%/transport.h \
	src/util/xml.c src/util/xml.h

tests_unit_tests_SOURCES += \
	tests/unit/test_xml.c
