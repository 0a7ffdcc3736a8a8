#include <gtest/gtest.h>

#include <limits>

#include "ir/linear.h"
#include "ir/validate.h"

namespace treadle::ir {
namespace {

class Expressions : public testing::Test {
 public:
  Var i{"i"};
  Var n{"n"};
  Var x{"x", Type::Float64};
};

TEST_F(Expressions, EqualSumsAreEqual) {
  EXPECT_EQ((i + 1) * 2 + n - 2, n + i + i);
  EXPECT_EQ(i - i, Expr(0));
  EXPECT_EQ(i * n, n * i);
  EXPECT_NE(Expr(i), Expr(Var("i")));
}

TEST_F(Expressions, WrappingSumsAreAtoms) {
  const Expr wrapping = apply(Op::Add, {i, 1}, Rule::Wraps);
  EXPECT_EQ(Linear::of(wrapping - i).factor_of(wrapping), 1);
  EXPECT_EQ(lt(i, wrapping).constant(), nullptr);
  EXPECT_TRUE(lt(i, i + 1).is_true());
}

TEST_F(Expressions, FloatsKeepWhatNanOrASignedZeroCanTell) {
  EXPECT_EQ(eq(x, x).constant(), nullptr);
  EXPECT_NE(x + constant(Type::Float64, 0), Expr(x));
  EXPECT_TRUE(negation(lt(x, constant(Type::Float64, 0))).is(Op::Not));
  EXPECT_NE(constant(Type::Float64, 0.0), constant(Type::Float64, -0.0));
}

TEST_F(Expressions, KnownChoicesAreMade) {
  EXPECT_EQ(min(n + 1, n), Expr(n));
  EXPECT_EQ(select(boolean(false), i, n), Expr(n));
  EXPECT_EQ(both(boolean(true), lt(i, n)), lt(i, n));
  EXPECT_EQ(negation(lt(i, n)), le(n, i));
}

TEST_F(Expressions, OperandsOfTheWrongTypeAreRefused) {
  EXPECT_THROW(i + x, InvalidGraph);
  EXPECT_THROW(apply(Op::Sqrt, {i}), InvalidGraph);
  EXPECT_THROW(load(Buffer("a", Type::Float64, 1), {x}), InvalidGraph);
  EXPECT_THROW(load(Buffer("a", Type::Float64, 2), {i}), InvalidGraph);
}

TEST_F(Expressions, LinearFormsListFactorsAndRebuild) {
  const Expr sum = 3 * i - min(i, n) + 7;
  const Linear linear = Linear::of(sum);
  EXPECT_EQ(linear.constant, 7);
  EXPECT_EQ(linear.factor_of(i), 3);
  EXPECT_EQ(linear.factor_of(min(i, n)), -1);
  EXPECT_EQ(linear.factor_of(n), 0);
  EXPECT_EQ(linear.expr(), sum);
}

TEST_F(Expressions, CoefficientsNeverWrap) {
  const Linear large = Linear::of(std::numeric_limits<int64_t>::max() * Expr(i));
  EXPECT_FALSE(large.plus(large));
  EXPECT_EQ(Linear::of(large.expr() + i).factor_of(i), 0);
}

TEST_F(Expressions, SumsThatOverflowAgainAndAgainAreNotSearched) {
  Expr tower = i;
  for (int level = 0; level < 100; ++level) {
    const Expr large = tower * (int64_t{1} << 62);
    tower = large + large;
  }
  EXPECT_EQ(Linear::of(tower + n).factor_of(tower), 1);
}

TEST_F(Expressions, ALongSumSharesItsBeginning) {
  Expr sum = i;
  for (int term = 0; term < 10; ++term) sum = sum + Var("term");
  EXPECT_EQ(&(sum + Var("last"))[0].operands(), &sum.operands());
}

}  // namespace
}  // namespace treadle::ir
