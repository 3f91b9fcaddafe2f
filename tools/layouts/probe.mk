# Read after Ruby's own makefile, for its compiler flags. See probe.sh.
probe/probe.so: $(PROBE_UNITS:%=probe/%.o)
	$(CC) -shared -nostdlib -o $@ $^

probe/%.o: probe/%.c
	$(CC) $(CFLAGS) $(XCFLAGS) $(CPPFLAGS) -DPROBE_$* -w -O0 -g0 -g -fPIC \
		-fno-lto -fno-eliminate-unused-debug-types -c -o $@ $<
