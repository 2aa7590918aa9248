libsmm_a_SOURCES += \
	%D%/charset.c %D%/charset.h \
	%D%/format.h \
	%D%/hl7.c %D%/hl7.h \
	%D%/message.c
