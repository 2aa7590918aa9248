libsmm_a_SOURCES += \
	%D%/access.h \
	%D%/certificate.c %D%/certificate.h \
	%D%/https_listener.c %D%/https_listener.h \
	%D%/loop.c %D%/loop.h
