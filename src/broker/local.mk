# Type: AMQP and Source: AMQP, and what they share.
libsmm_a_SOURCES += src/source/amqp_source.h src/transport/amqp_transport.h
if WITH_RABBITMQ
libsmm_a_SOURCES += \
	%D%/broker.c %D%/broker.h %D%/calls.c %D%/frames.c %D%/frames.h %D%/publishing.c \
	%D%/crew.c %D%/crew.h \
	%D%/dead_letters.c %D%/dead_letters.h \
	%D%/layout.c %D%/layout.h \
	%D%/packet.c %D%/packet.h \
	%D%/nodes.c %D%/nodes.h \
	%D%/tunnel.c %D%/tunnel.h \
	src/source/amqp_loans.c src/source/amqp_loans.h src/source/amqp_source.c \
	%D%/amqp_replies.c %D%/amqp_replies.h %D%/amqp_transport.c
else
libsmm_a_SOURCES += src/source/amqp_source_absent.c %D%/amqp_transport_absent.c
endif
