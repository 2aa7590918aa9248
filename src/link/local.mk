libsmm_a_SOURCES += \
	%D%/channel.c %D%/channel.h %D%/channel_state.h %D%/pump.c \
	%D%/frame.c %D%/frame.h \
	%D%/hello.c %D%/hello.h \
	%D%/packet.c %D%/packet.h \
	%D%/switchboard.c %D%/switchboard.h

# The two ends.
libsmm_a_SOURCES += \
	src/transport/link.c src/transport/link.h \
	src/transport/link_dial.c src/transport/link_dial.h \
	src/transport/link_sending.c src/transport/link_sending.h \
	src/transport/link_tether.c src/transport/link_tether.h \
	src/source/link_pieces.c src/source/link_pieces.h \
	src/source/link_receiver.c src/source/link_receiver.h \
	src/source/link_source.c src/source/link_source.h
