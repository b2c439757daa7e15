#include "refusal.h"

#include "base/io.h"

namespace cordon::test {

TEST_P(Refusal, HasNoEffectUnlikeItsTwin) {
  const Attempt& attempt = GetParam();
  const auto took_effect = [&](const Result& result) {
    write_all(open_file(home_ + "/out", O_WRONLY | O_CREAT | O_TRUNC).get(), result.out, "out");
    return sh(attempt.effect, attempt.user).status == 0;
  };
  if (!attempt.as_root.empty()) must(attempt.as_root, kRoot);
  if (!attempt.given.empty()) must(attempt.given, attempt.user);

  const Result refused = confined(attempt.flags, attempt.act, attempt.user);
  EXPECT_NE(refused.status, 0) << refused;
  ASSERT_NE(refused.status, 125) << refused;
  EXPECT_FALSE(took_effect(refused)) << refused;
  if (!attempt.op.empty()) {
    EXPECT_THAT(events(), testing::Contains(IsEvent("deny", attempt.op, testing::_))) << refused;
  }

  const Result twin = attempt.granted
                          ? confined(attempt.flags + " " + *attempt.granted, attempt.act, attempt.user)
                          : sh(attempt.act, attempt.user);
  EXPECT_EQ(twin.status, 0) << twin;
  EXPECT_TRUE(took_effect(twin)) << twin;
}

}  // namespace cordon::test
