libsmm_a_SOURCES += %D%/supervisor.h
