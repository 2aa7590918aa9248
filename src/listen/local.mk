libsmm_a_SOURCES += \
	%D%/access.c %D%/access.h \
	%D%/address.c %D%/address.h \
	%D%/allowance.c %D%/allowance.h \
	%D%/caller.c \
	%D%/port.c %D%/port.h %D%/port_parts.h \
	%D%/validity.c %D%/validity.h \
	%D%/wire.c %D%/wire.h \
	%D%/certificate.c %D%/certificate.h \
	%D%/https_listener.c %D%/https_listener.h \
	%D%/loop.c %D%/loop.h
