#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/containers/containers.h"
#include "host/containers/state_file.h"
#include "scratch_folder.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define TASK "34dc0b5e626f2c5c4c5170e34b10e765"
#define ALLOCATION "4744f0ea-7616-ab3a-a420-8e25056e3861"
#define IN_DOCKER "0::/system.slice/docker-" ID ".scope\n"
#define DOCKER_CONFIG "/var/lib/docker/containers/" ID "/config.v2.json"
#define USER_SERVICE "0::/user.slice/user-1000.slice/user@1000.service"
#define STORAGE_LIST(name)                                                                    \
	"[{\"id\":\"" OTHER "\",\"names\":[\"other\"]},{\"id\":\"" ID "\",\"names\":[\"" name \
	"\"]}]"
#define RUNC_V2(path) "{\"cgroup_paths\":{\"\":\"/sys/fs/cgroup" path "\"}}"

static const char *root;
static struct containers *containers;

static int make_root(void **state)
{
	assert_int_equal(enter_scratch(state), 0);
	root = *state;
	containers = containers__new(root);
	return 0;
}

static int remove_root(void **state)
{
	containers__free(containers);
	return remove_scratch(state);
}

/* Makes the folders above `path` in the root, clears its place, and returns its whole path. */
static const char *place(const char *path)
{
	static char whole[512];

	snprintf(whole, sizeof(whole), "%s%s", root, path);
	for (char *slash = whole + strlen(root); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(whole, 0700);
		*slash = '/';
	}
	remove(whole);
	return whole;
}

static void put(const char *path, const char *text)
{
	__cleanup(cleanup_file) FILE *file = fopen(place(path), "w");

	assert_non_null(file);
	fputs(text, file);
}

static void expect(const char *cgroups, const char *id, const char *name, const char *pod)
{
	struct container container;

	memset(&container, 'x', sizeof(container));
	if (containers__identify(containers, cgroups, &container) != (id[0] != '\0'))
		fail_msg("wrong answer for %s", cgroups);
	assert_string_equal(container.id, id);
	assert_string_equal(container.name, name);
	assert_string_equal(container.pod, pod);
}

static const char *const in_containers[] = {
	IN_DOCKER,
	"0::/docker/" ID,
	"12:pids:/docker/" ID "\n4:cpu,cpuacct:/docker/" ID "\n0::/system.slice/docker.service\n",
	"9:name=systemd:/\n8:pids:/libpod_parent/libpod-" ID "\n0::/\n",
	"0::/machine.slice/libpod-" ID ".scope/container\n",
	"0::/system.slice/web.service/libpod-payload-" ID "\n",
	"0::/kubepods/burstable/pod2c48a299-e1f2-4c0b-89d0-bf5c9539026e/" ID "\n",
	"0::/kubepods.slice/kubepods-pod2c48a299_e1f2.slice/cri-containerd-" ID ".scope\n",
	"3:cpu:/system.slice/containerd.service/kubepods-pod2c48.slice:cri-containerd:" ID "\n",
	"0::/kubepods.slice/kubepods-pod2c48a299_e1f2.slice/crio-" ID ".scope\n",
	"0::/kubepods/pod2c48a299/crio-" ID "\n",
	"0::/../docker-" ID ".scope\n",
	"0::/../../pod2c48a299/" ID "\n",
	"0::/system.slice/docker-" ID ".scope/system.slice/puma.service\n",
};

static void every_runtime_and_cgroup_driver_gives_the_id(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(in_containers); i++)
		expect(in_containers[i], ID, "", "");
}

static void services_sessions_and_monitors_are_not_containers(void **state)
{
	static const char *const outside[] = {
		"",
		"0::/\n",
		"0::/../..\n",
		"0::/system.slice/puma.service\n",
		"0::/system.slice/docker.service\n",
		"0::/user.slice/user-1000.slice/session-3.scope\n",
		"0::/machine.slice/libpod-conmon-" ID ".scope\n",
		"0::/kubepods.slice/crio-conmon-" ID ".scope\n",
		"8:pids:/libpod_parent/conmon\n",
		"0::/machine.slice/machine-libpod_pod_" ID ".slice\n",
		"0::/system.slice/var-lib-docker-containers-" ID "-shm.mount\n",
		"0::/system.slice/backup-" ID ".scope\n",
		"0::/system.slice/" ID ".service\n",
		"0::/docker/" ID "0\n",
		"0::/lxc.monitor.web\n",
		"0::/lxc.payload.\n",
		"0::/system.slice/lxc.service\n",
		"0::/machine.slice/systemd-nspawn@web.service/supervisor\n",
		"0::/machine.slice/machine-qemu\\x2d1\\x2dweb.scope/libvirt/emulator\n",
		"0::/system.slice/backup.scope/payload\n",
		"0::/nomad.slice/share.slice\n",
		"0::/system.slice/" ALLOCATION ".backup.scope\n",
		"0::/ecs/" TASK "\n",
	};

	(void)state;
	put("/run/runc/web/state.json", RUNC_V2("/web"));
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		expect(outside[i], "", "", "");
}

static void docker_is_read_from_a_custom_data_root(void **state)
{
	(void)state;
	put("/etc/docker/daemon.json",
	    "\xEF\xBB\xBF{\r\n  \"data-root\": \"/srv/docker/\"\r\n}\r\n");
	put("/srv/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/web\"}");
	put(DOCKER_CONFIG, "{\"Name\":\"/from-before-the-move\"}");
	expect(IN_DOCKER, ID, "web", "");
}

static void containerd_gives_the_pod_and_container(void **state)
{
	(void)state;
	put("/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	    "{\"process\":{\"rlimits\":[{\"hard\":18446744073709551615}]},\"annotations\":{"
	    "\"io.kubernetes.cri.container-name\":\"app\","
	    "\"io.kubernetes.cri.sandbox-name\":\"web-0\","
	    "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}");
	put("/run/containerd/io.containerd.runtime.v2.task/default/" OTHER "/config.json",
	    "{\"annotations\":{\"nerdctl/name\":\"jobs\"}}");
	expect("0::/kubepods.slice/cri-containerd-" ID ".scope\n", ID, "app", "shop/web-0");
	expect("0::/default/" OTHER "\n", OTHER, "jobs", "");
}

static void cri_o_and_docker_under_kubernetes_give_the_pod_and_container(void **state)
{
#define LABELS                                                                            \
	"{\"io.kubernetes.container.name\":\"app\",\"io.kubernetes.pod.name\":\"web-0\"," \
	"\"io.kubernetes.pod.namespace\":\"shop\"}"
	(void)state;
	put("/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	    "{\"annotations\":" LABELS "}");
	put("/var/lib/containers/storage/overlay-containers/containers.json",
	    STORAGE_LIST("k8s_app_web-0_shop_1_0"));
	put("/var/lib/docker/containers/" OTHER "/config.v2.json",
	    "{\"Name\":\"/k8s_app_web-0_shop_1_0\",\"Config\":{\"Labels\":" LABELS "}}");
	expect("0::/kubepods.slice/crio-" ID ".scope\n", ID, "app", "shop/web-0");
	expect("0::/kubepods/pod1/" OTHER "\n", OTHER, "app", "shop/web-0");
}

static void a_cgroup_names_containers_of_lxc_nspawn_nomad_and_fargate(void **state)
{
	static const char *const cases[][3] = {
		{ "0::/lxc.payload.web.1/system.slice/puma.service\n", "web.1" },
		{ "4:cpu:/lxc.payload/web\n", "web" },
		{ "0::/lxc/101/ns/init.scope\n", "101" },
		{ "0::/lxc.payload.web/system.slice/docker-" ID ".scope\n", "web" },
		{ "0::/machine.slice/machine-lxc\\x2d812\\x2dmy\\x2dweb.scope/libvirt\n",
		  "my-web" },
		{ "0::/machine.slice/systemd-nspawn@my-web.service/payload/init.scope\n",
		  "my-web" },
		{ "0::/machine.slice/machine-my\\x2dweb.scope/payload\n", "my-web" },
		{ "5:pids:/machine.slice/web.scope\n0::/machine.slice/web.scope/payload\n", "web" },
		{ "0::/nomad.slice/share.slice/" ALLOCATION ".web.scope\n", "web",
		  ALLOCATION ".web" },
		{ "0::/../" ALLOCATION ".web.scope\n", "web", ALLOCATION ".web" },
		{ "7:cpuset:/nomad/share\n3:freezer:/nomad/" ALLOCATION ".web\n", "web",
		  ALLOCATION ".web" },
		{ "9:pids:/ecs/" TASK "/" TASK "-2495160603\n", "ecs-34dc0b5e-2495160603",
		  TASK "-2495160603" },
		{ "9:pids:/ecs/" TASK "-607325679\n", "ecs-34dc0b5e-607325679", TASK "-607325679" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect(cases[i][0], cases[i][2] ?: cases[i][1], cases[i][1], "");
	expect("0::/docker/" ID "/lxc.payload.web\n", ID, "", "");
}

static void docker_under_ecs_and_nomad_gives_the_name_that_was_chosen(void **state)
{
	(void)state;
	put(DOCKER_CONFIG,
	    "{\"Name\":\"/ecs-shop-7-web-e2c8f1b4d9a6c3e01f00\",\"Config\":{\"Labels\":{"
	    "\"com.amazonaws.ecs.container-name\":\"web\","
	    "\"com.amazonaws.ecs.task-definition-family\":\"shop\"}}}");
	put("/var/lib/docker/containers/" OTHER "/config.v2.json",
	    "{\"Name\":\"/mail-jobs-" ALLOCATION "\",\"Config\":{\"Labels\":{"
	    "\"com.hashicorp.nomad.alloc_id\":\"" ALLOCATION "\"}}}");
	expect("0::/ecstasks.slice/ecstasks-" TASK ".slice/docker-" ID ".scope\n", ID, "web",
	       "shop");
	expect("0::/nomad.slice/docker-" OTHER ".scope\n", OTHER, "mail-jobs", "");
}

static void podman_is_read_from_a_moved_storage_and_its_volatile_list(void **state)
{
	(void)state;
	put("/etc/containers/storage.conf",
	    "[storage]\r\n# graphroot = \"/old\"\r\n\tgraphroot=\"/srv/pods\" # big disk\r\n");
	put("/srv/pods/vfs-containers/containers.json", "[]");
	put("/srv/pods/vfs-containers/volatile-containers.json", STORAGE_LIST("web"));
	expect("0::/machine.slice/libpod-" ID ".scope\n", ID, "web", "");
}

static void a_users_storage_names_only_that_users_containers(void **state)
{
	(void)state;
	put("/etc/passwd", "root:x:0:0::/root:/bin/sh\n\napp:x:1000:1000::/srv/app:/bin/sh");
	put("/srv/app/.local/share/containers/storage/overlay-containers/containers.json",
	    STORAGE_LIST("mine"));
	expect(USER_SERVICE "/user.slice/libpod-" ID ".scope/container\n", ID, "mine", "");
	expect("0::/machine.slice/libpod-" ID ".scope\n", ID, "", "");
	expect("0::/machine.slice/libpod-" ID ".scope/user.slice/user-1000.slice\n", ID, "", "");
}

static void of_nested_containers_the_outermost_known_one_counts(void **state)
{
	static const char nested[] = "0::/docker/" ID "/docker/" OTHER "\n";

	(void)state;
	expect(nested, ID, "", "");
	put("/var/lib/docker/containers/" OTHER "/config.v2.json", "{\"Name\":\"/inner\"}");
	expect(nested, OTHER, "inner", "");
	put(DOCKER_CONFIG, "{\"Name\":\"/outer\"}");
	expect(nested, ID, "outer", "");
}

static void plain_runc_is_known_by_the_cgroup_in_its_state(void **state)
{
	(void)state;
	put("/run/runc/my.word/state.json",
	    "{\"cgroup_paths\":{\"\":\"/sys/fs/cgroup/unified/my.word\","
	    "\"devices\":\"/sys/fs/cgroup/devices/my.word\"}}");
	put("/run/runc/web/state.json", RUNC_V2("/apps/front"));
	put("/run/runc/inner/state.json", RUNC_V2("/apps/front/jobs"));
	put("/run/runc/no-cgroup/state.json", RUNC_V2("/"));
	put("/run/user/1000/runc/mine/state.json",
	    RUNC_V2("/user.slice/user-1000.slice/user@1000.service/runc-mine.scope"));

	expect("6:freezer:/\n5:cpu,devices:/my.word\n0::/my.word\n", "my.word", "my.word", "");
	expect("0::/apps/front\n", "web", "web", "");
	expect("0::/apps/front/workers\n", "web", "web", "");
	expect("0::/apps/front/jobs\n", "inner", "inner", "");
	expect("0::/../front\n", "web", "web", "");
	expect("0::/../../apps/front/workers\n", "web", "web", "");
	expect(USER_SERVICE "/runc-mine.scope\n", "mine", "mine", "");
	expect("0::/apps/frontier\n", "", "", "");
	expect("0::/apps\n", "", "", "");
	expect("0::/front\n", "", "", "");
	expect("0::/web\n", "", "", "");
}

static void a_runc_id_that_is_used_again_leaves_its_old_cgroup(void **state)
{
	(void)state;
	put("/run/runc/web/state.json", RUNC_V2("/old"));
	expect("0::/old\n", "web", "web", "");
	put("/run/runc/web/state.json", RUNC_V2("/newer"));
	expect("0::/old\n", "", "", "");
	expect("0::/newer\n", "web", "web", "");
	place("/run/runc/web/state.json");
	expect("0::/newer\n", "", "", "");
}

static void a_name_that_is_written_late_is_found_and_then_remembered(void **state)
{
	(void)state;
	expect(IN_DOCKER, ID, "", "");
	put(DOCKER_CONFIG, "{\"Name\":\"/we");
	expect(IN_DOCKER, ID, "", "");
	put(DOCKER_CONFIG, "{\"Name\":\"/web\"}");
	expect(IN_DOCKER, ID, "web", "");
	place(DOCKER_CONFIG);
	expect(IN_DOCKER, ID, "web", "");
}

static void the_oldest_name_is_forgotten_when_the_cache_is_full(void **state)
{
	(void)state;
	put(DOCKER_CONFIG, "{\"Name\":\"/web\"}");
	expect(IN_DOCKER, ID, "web", "");
	place(DOCKER_CONFIG);
	for (int i = 0; i < MAX_REMEMBERED_CONTAINERS; i++) {
		char id[65], path[128], cgroups[128];

		expect(IN_DOCKER, ID, "web", "");
		snprintf(id, sizeof(id), "%064x", i);
		snprintf(path, sizeof(path), "/var/lib/docker/containers/%s/config.v2.json", id);
		snprintf(cgroups, sizeof(cgroups), "0::/docker/%s\n", id);
		put(path, "{\"Name\":\"/job\"}");
		expect(cgroups, id, "job", "");
	}
	expect(IN_DOCKER, ID, "", "");
}

static void odd_and_oversized_state_files_give_no_name(void **state)
{
	__cleanup(cleanup_free) char *largest =
		xasprintf("%*s", MAX_STATE_FILE_BYTES, "{\"Name\":\"/web\"}");
	__cleanup(cleanup_free) char *too_large = xasprintf(" %s", largest);
	__cleanup(cleanup_free) char *outside = xstrdup(place("/elsewhere.json"));

	(void)state;
	assert_int_equal(mkfifo(place(DOCKER_CONFIG), 0600), 0);
	assert_int_equal(mkfifo(place("/run/runc"), 0600), 0);
	expect(IN_DOCKER, ID, "", "");
	expect("0::/web\n", "", "", "");
	assert_int_equal(mkdir(place(DOCKER_CONFIG), 0700), 0);
	expect(IN_DOCKER, ID, "", "");
	assert_int_equal(symlink("config.v2.json", place(DOCKER_CONFIG)), 0);
	expect(IN_DOCKER, ID, "", "");
	put("/elsewhere.json", "{\"Name\":\"/reached-through-the-real-root\"}");
	assert_int_equal(symlink(outside, place(DOCKER_CONFIG)), 0);
	expect(IN_DOCKER, ID, "", "");
	put(DOCKER_CONFIG, "{\"Name\":[7],\"Config\":\"none\"}");
	expect(IN_DOCKER, ID, "", "");
	put(DOCKER_CONFIG, too_large);
	expect(IN_DOCKER, ID, "", "");
	put(DOCKER_CONFIG, largest);
	expect(IN_DOCKER, ID, "web", "");
}

static void damaged_cgroup_text_never_gives_an_id_that_is_not_in_it(void **state)
{
	static const char damage[] = "/:\n.-0ag";
	unsigned int seed = 1;
	int found = 0;

	(void)state;
	for (int turn = 0; turn < 2000; turn++) {
		__cleanup(cleanup_free) char *text =
			xstrdup(in_containers[rand_r(&seed) % ARRAY_SIZE(in_containers)]);
		struct container container;

		text[rand_r(&seed) % strlen(text)] = damage[rand_r(&seed) % sizeof(damage)];
		if (containers__identify(containers, text, &container)) {
			assert_int_equal(strspn(container.id, "0123456789abcdef"), 64);
			assert_non_null(strstr(text, container.id));
			found++;
		} else {
			assert_string_equal(container.id, "");
		}
	}
	assert_in_range(found, 200, 1800);
}

static void a_container_matches_its_names_and_the_start_of_a_long_id(void **state)
{
	const struct container pod = { ID, "app", "shop/web-0" },
			       runc = { "worker2", "worker2", "" };
	const struct container none = { 0 };
	const char *const right[] = { ID, "0123", "0123456789ab", "app", "web-0", "shop/web-0" };
	const char *const wrong[] = { "", "01", "1234", OTHER, "ap", "shop", "web" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(right); i++)
		assert_true(container__matches(&pod, right[i]));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(container__matches(&pod, wrong[i]));
	assert_true(container__matches(&runc, "worker2"));
	assert_false(container__matches(&runc, "worker"));
	assert_true(container__matches(&(struct container){ ALLOCATION ".web", "web", "" },
				       "4744f0ea"));
	assert_false(container__matches(&none, ""));
}

int main(void)
{
#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)
	const struct CMUnitTest tests[] = {
		IN_ROOT(every_runtime_and_cgroup_driver_gives_the_id),
		IN_ROOT(services_sessions_and_monitors_are_not_containers),
		IN_ROOT(docker_is_read_from_a_custom_data_root),
		IN_ROOT(containerd_gives_the_pod_and_container),
		IN_ROOT(cri_o_and_docker_under_kubernetes_give_the_pod_and_container),
		IN_ROOT(a_cgroup_names_containers_of_lxc_nspawn_nomad_and_fargate),
		IN_ROOT(docker_under_ecs_and_nomad_gives_the_name_that_was_chosen),
		IN_ROOT(podman_is_read_from_a_moved_storage_and_its_volatile_list),
		IN_ROOT(a_users_storage_names_only_that_users_containers),
		IN_ROOT(of_nested_containers_the_outermost_known_one_counts),
		IN_ROOT(plain_runc_is_known_by_the_cgroup_in_its_state),
		IN_ROOT(a_runc_id_that_is_used_again_leaves_its_old_cgroup),
		IN_ROOT(a_name_that_is_written_late_is_found_and_then_remembered),
		IN_ROOT(the_oldest_name_is_forgotten_when_the_cache_is_full),
		IN_ROOT(odd_and_oversized_state_files_give_no_name),
		IN_ROOT(damaged_cgroup_text_never_gives_an_id_that_is_not_in_it),
		cmocka_unit_test(a_container_matches_its_names_and_the_start_of_a_long_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
