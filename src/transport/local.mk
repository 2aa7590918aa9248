libsmm_a_SOURCES += %D%/transport.h
