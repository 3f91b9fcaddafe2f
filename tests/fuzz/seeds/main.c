/* usage: NAME_seeds FOLDER RUBY_FILE... */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>

#include "seeds.h"

static const char *folder;
static int ruby_number, saved;

void save_seed(const char *name, const struct buffer *seed)
{
	__cleanup(cleanup_free) char *path = xasprintf("%s/seed-%d-%s", folder, ruby_number, name);
	FILE *file = fopen(path, "we");

	if (!file || fwrite(seed->bytes, 1, seed->length, file) != seed->length || fclose(file))
		err(EXIT_FAILURE, "cannot write %s", path);
	saved++;
}

int main(int argc, char **argv)
{
	folder = argv[1];
	for (ruby_number = 1; ruby_number + 1 < argc; ruby_number++) {
		const char *path = argv[ruby_number + 1];
		__cleanup(cleanup_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
		struct elf_file file;
		struct image image;
		struct error error;

		if (elf_file__open(&file, fd, &error) || image__load(&image, &file, &error))
			errx(EXIT_FAILURE, "%s: %s", path, error.what);
		/* The program of a shared build has no VM. */
		if (elf_file__exported(&file, "ruby_init"))
			make_seeds(&image);
		image__free(&image);
		elf_file__close(&file);
	}
	if (!saved)
		errx(EXIT_FAILURE, "no Ruby gave a seed: run `sudo make setup`");
	printf("%d seeds in %s\n", saved, folder);
	return EXIT_SUCCESS;
}
