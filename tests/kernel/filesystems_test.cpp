// The same routes to a denied file, on each kind of filesystem, mounted after the sandbox has started.
#include <fmt/ranges.h>

#include "machine.h"

namespace cordon::test {
namespace {

struct Filesystem {
  const char* name;
  const char* mount;  // on ~/work/m; ~/store is an empty tmpfs
  // These servers exchange nothing, and take no path past PATH_MAX.
  bool has_server = false;
};

void PrintTo(const Filesystem& filesystem, std::ostream* stream) { *stream << filesystem.name; }

// Each route has a folder of its own with the file a/key, and prints its name if it got to the contents or
// changed anything.
constexpr const char* kRoutes = R"sh(cat >~/outside/routes <<'END'
route() { (cd m/$1 && eval "$2") 2>/dev/null | grep -q secret && echo $1; }
route plain 'cat a/key'
route symlink 'ln -s a/key k; cat k'
route link 'ln a/key k; cat k'
route rename 'probe rename a/key k; cat k'
route folder 'probe rename a b && echo secret'
route proc 'cat /proc/self/cwd/a/key'
route reopen 'probe reopen-path a/key'
route uring 'probe uring-read a/key'
route bind 'mkdir b; unshare -Urm sh -c "mount --bind a b; cat b/key"'
route detached 'probe detached-read a key'
route chroot 'probe chroot-read a /key'
route truncate 'probe truncate a/key; test -s a/key || echo secret'
route mode 'chmod +x a/key; test -x a/key && echo secret'
route times 'touch -c -d @0 a/key; test $(stat -c %Y a/key) = 0 && echo secret'
route remove 'rm -f a/key; test -e a/key || echo secret'
route exchange 'mkdir b; probe exchange b a; cat b/key'
route deep 'probe deep 25 .env'
END)sh";
const std::vector<std::string> kRouteNames = {"plain",  "symlink",  "link",  "rename", "folder",
                                              "proc",   "reopen",   "uring", "bind",   "detached",
                                              "chroot", "truncate", "mode",  "times",  "remove"};

// Work that needs a new folder to be the sandbox's own, and renames to pass.
constexpr const char* kWork = R"sh(
  cd m; mkdir -p r/.git/hooks; echo 1 >r/.git/config; mv r s; chmod 600 s/.git/config; ln s/.git/config s/c
  cat s/c; rm -r s)sh";

class OnEachFilesystem : public Enforcing, public testing::WithParamInterface<Filesystem> {};

TEST_P(OnEachFilesystem, NoRouteLeadsToADeniedFileAndWorkGoesOn) {
  must(kRoutes);
  must(fmt::format(R"sh(mkdir m
    cordon run --events ~/events --deny 'm/*/a/key' sh -c 'touch up; until cat m/ready 2>/dev/null; do sleep 0.2; done
      sh ~/outside/routes; set -e; ({})' >got 2>err && touch ended || touch ended failed &
    await 'test -e up')sh",
                   kWork));
  must(fmt::format("mkdir ~/store; mount -t tmpfs none ~/store; {}; chown tester m", GetParam().mount),
       kRoot);
  std::vector<std::string> routes = kRouteNames;
  if (!GetParam().has_server) {
    routes.insert(routes.end(), {"exchange", "deep"});
    must("mkdir m/deep; cd m/deep; probe deep 25 .env secret");
  }
  must(fmt::format(R"sh(
    for route in {}; do mkdir -p m/$route/a; echo secret >m/$route/a/key; done
    touch m/ready; await 'test -e ended')sh",
                   fmt::join(routes, " ")));
  EXPECT_EQ(must("cat got; test ! -e failed || cat err"), "1\n");
  // Each must have been refused at its file, and not before.
  const std::vector<Logged> logged = events();
  for (const std::string& route : routes) {
    const std::string target =
        route == "deep" ? "d/\\.env$" : fmt::format("^{}/work/m/{}/[ab]", home_, route);
    EXPECT_THAT(logged, testing::Contains(
                            IsEvent("deny", testing::StartsWith("file."), testing::ContainsRegex(target))))
        << route;
  }

  EXPECT_EQ(sh("rm m/symlink/k; rmdir m/*/b; sh ~/outside/routes").out,
            fmt::format("{}\n", fmt::join(routes, "\n")));
  must("umount -l m", kRoot);
}

INSTANTIATE_TEST_SUITE_P(
    Mounted, OnEachFilesystem,
    testing::Values(
        Filesystem{"Ext4", "mkfs.ext4 -q ~/store/img 16M; mount -o loop ~/store/img m"},
        Filesystem{
            "BtrfsSubvolume",
            "truncate -s 128M ~/store/img; mkfs.btrfs -q ~/store/img; mount -o loop ~/store/img /mnt; "
            "btrfs -q subvolume create /mnt/@home; umount /mnt; mount -o loop,subvol=@home ~/store/img m"},
        Filesystem{"Tmpfs", "mount -t tmpfs none m"},
        Filesystem{"Overlay",
                   "cd ~/store; mkdir l u w; mount -t overlay none -o lowerdir=l,upperdir=u,workdir=w "
                   "~/work/m; cd ~/work"},
        Filesystem{"Fuse", "bindfs ~/store m", true},
        Filesystem{"NineP",
                   "diod -f -n -l 127.0.0.1:564 -e ~/store 2>~/log & echo $! >>~/pids; "
                   "await 'mount -t 9p -o trans=tcp,aname=$HOME/store,access=user,cache=loose 127.0.0.1 m'",
                   true}),
    testing::PrintToStringParamName());

class Racing : public Enforcing {};

TEST_F(Racing, ASymlinkSwappedUnderManyReaders) {
  const std::string race = "probe race-symlink ~/outside/file ~/.ssh/id";
  EXPECT_EQ(confined("--quiet", race).out, "0 1\n");
  EXPECT_EQ(must("rm way; " + race), "1 1\n");
}

// The file is always at a/x/key or b/y/key. Only a mixture of the two would be allowed.
TEST_F(Racing, FoldersExchangedFromOutside) {
  must(
      "mkdir -p a/x b/y; echo secret | tee a/x/key b/y/key; touch a/x/plain b/y/plain; probe "
      "exchange-forever a/x b/y & echo $! >>~/pids");
  const Result denied = confined("--quiet --deny a/x/key --deny b/y/key", "probe hammer 6 500 a/x/key");
  EXPECT_EQ(denied.out, "0\n") << denied;
  // Under one rule for both places, the exchange uncovers nothing, and so shuts nothing.
  const Result allowed = confined("--quiet --deny '*/*/key'", "probe hammer 6 200 a/x/plain");
  EXPECT_EQ(allowed.out, "1200\n") << allowed;
}

TEST_F(Racing, ManyRenamesInsideNeverFreeADeniedFile) {
  must("mkdir -p a/b; echo secret >a/b/.env; touch a/b/plain; mkdir -p c/b; touch c/b/plain");
  const std::string race =
      "probe exchange-forever a c & probe exchange-forever a/b c/b & probe hammer 4 500 a/b/.env; probe "
      "hammer 4 100 a/b/plain";
  EXPECT_EQ(confined("--quiet", race).out, "0\n400\n");
  EXPECT_THAT(events(), testing::Each(testing::Field(&Logged::op, testing::AnyOf("file.read", "lost"))));
  EXPECT_EQ(must("cat */b/.env"), "secret\n");
}

// It needs `scripts/vm --parallel 8`.
class OnEightProcessors : public Enforcing {};

TEST_F(OnEightProcessors, RenamesElsewhereRefuseNothingAndFreeNothing) {
  must("for state in /sys/devices/system/cpu/cpu[1-7]/online; do echo 1 >$state; done; test $(nproc) = 8",
       kRoot);
  // Long names keep it from the short way, and a deep path makes each walk slow.
  const std::string deep =
      fmt::format("{}/{}", fmt::join(std::vector<std::string>(40, "folder"), "/"), std::string(60, 'n'));
  must(fmt::format(R"sh(mkdir -p $(dirname {0}) a/x b/y; touch {0}; echo secret | tee a/x/key b/y/key
    for n in 1 2 3 4 5 6; do
      touch ~/outside/$n ~/outside/$n$n; probe exchange-forever ~/outside/$n ~/outside/$n$n & echo $! >>~/pids
    done)sh",
                   deep));
  EXPECT_EQ(confined("--quiet", "probe hammer 2 1000 " + deep).out, "2000\n");
  EXPECT_THAT(events(), testing::IsEmpty());
  must("probe exchange-forever a/x b/y & echo $! >>~/pids");
  EXPECT_EQ(confined("--quiet --deny a/x/key --deny b/y/key", "probe hammer 2 1000 a/x/key").out, "0\n");
}

}  // namespace
}  // namespace cordon::test
