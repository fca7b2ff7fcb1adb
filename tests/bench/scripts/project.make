# A small build: compiles the C workloads of the tree at ROOT, and prints a checksum of the objects.
VPATH = $(ROOT)/tests/bench/workloads
CFLAGS = -O1 -D_GNU_SOURCE -I$(ROOT)

all: $(addsuffix .o,arrays buffers crowd handoff idle_threads leaker lists records small_io strings trees)
	cat $^ | cksum
