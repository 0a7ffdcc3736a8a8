#include <random>

#include "../compiled.h"
#include "ir/interpreter/interpreter.h"
#include "targets/emit.h"

namespace treadle::targets::harness {
namespace {

using namespace ir;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

Expr wrapped(Op op, const Expr& a, const Expr& b) { return apply(op, {a, b}, Rule::Wraps); }

/// Runs the sample compiled and interpreted, and compares what each leaves in `out`.
void expect_as_interpreted(Sample& sample, const Buffer& out) {
  ASSERT_EQ(sample.run(), "");
  const std::vector<int64_t> compiled = sample.integers_in(out);
  interpret(sample.function(), sample.arguments);
  EXPECT_EQ(compiled, sample.integers_in(out));
}

class CompiledExpressions : public OnEachRunner {};

TEST_P(CompiledExpressions, StayLinearInTheSizeOfTheGraph) {
  Sample sample(GetParam());
  const Buffer x = sample.integers("x", {3, -4, 5, 6});
  const Buffer out = sample.integers("out", {0, 0, 0, 0});
  sample.each(4, [&](const Expr& i) {
    Expr plain = load(x, {i});
    Expr in_both_arms = plain;
    Expr in_two_choices = wrapped(Op::Mul, plain, 5);
    for (int k = 0; k < 40; ++k) {
      plain = wrapped(Op::Add, wrapped(Op::Mul, plain, plain), k);
      in_both_arms = if_else(lt(load(x, {i}), k), wrapped(Op::Mul, in_both_arms, 3),
                             wrapped(Op::Add, in_both_arms, k + 1));
      in_two_choices = wrapped(Op::Add, if_else(lt(i, 2 + k % 2), in_two_choices, k),
                               if_else(lt(load(x, {i}), 4 + k), in_two_choices, 1));
    }
    sample.store(out, {i}, wrapped(Op::Add, wrapped(Op::Add, plain, in_both_arms), in_two_choices));
  });
  const Source source = emit(sample.function());
  ASSERT_LT(source.host.size() + source.device.size(), 60'000);
  expect_as_interpreted(sample, out);
}

TEST_P(CompiledExpressions, StayShortWhereChoicesFormALattice) {
  Sample sample(GetParam());
  const Buffer x = sample.integers("x", {3, 9, 1, 7, 5, 2});
  const Buffer out = sample.integers("out", std::vector<int64_t>(6));
  sample.each(6, [&](const Expr& i) {
    Exprs row;
    for (int k = 0; k < 12; ++k) row.push_back(max(load(x, {i}), k));
    for (; row.size() > 1; row.pop_back()) {
      for (size_t k = 0; k + 1 < row.size(); ++k) {
        const Expr own = load(x, {mod(i + k + row.size(), 6)});
        row[k] = if_else(lt(own, 8), row[k], 1) + if_else(lt(1, own), row[k + 1], 2);
      }
    }
    sample.store(out, {i}, row[0]);
  });
  const Source source = emit(sample.function());
  ASSERT_LT(source.host.size() + source.device.size(), 300'000);
  expect_as_interpreted(sample, out);
}

TEST_P(CompiledExpressions, LoadNothingForAnArmThatIsNotChosen) {
  Sample sample(GetParam());
  const Buffer at = sample.integers("at", {1, int64_t{1} << 44, 0, -(int64_t{1} << 44)});
  const Buffer x = sample.integers("x", {10, 20});
  const Buffer out = sample.integers("out", {0, 0, 0, 0});
  sample.each(4, [&](const Expr& i) {
    const Expr index = load(at, {i});
    const Expr shallow = load(x, {index});
    Expr deep = shallow;
    for (int k = 0; k < 6; ++k) deep = max(deep, k);
    sample.store(out, {i},
                 if_else(eq(index, 0), shallow * shallow + deep, 1) +
                     if_else(eq(index, 1), deep * deep - shallow, 2));
  });
  ASSERT_EQ(sample.run(), "");
  EXPECT_THAT(sample.integers_in(out), ElementsAre(381, 3, 112, 3));
}

TEST_P(CompiledExpressions, SeeEachStoreThatComesBeforeThem) {
  Sample sample(GetParam());
  const Buffer x = sample.integers("x", {3});
  sample.each(1, [&](const Expr& i) {
    const Expr square = load(x, {i}) * load(x, {i});
    sample.store(x, {i}, square);
    sample.store(x, {i}, square);
  });
  ASSERT_EQ(sample.run(), "");
  EXPECT_THAT(sample.integers_in(x), ElementsAre(81));
}

/// Index arithmetic whose values lie on both sides of the limits of 32 bits.
Expr random_index(std::mt19937& random, Exprs pool) {
  const std::vector<int64_t> constants{1, 2, 3, 8, -5, 1000, 46341, 1 << 30, 0x7fffffff, 1LL << 32};
  const auto pick = [&] { return pool[pool.size() - 1 - random() % std::min(pool.size(), 6UL)]; };
  const auto operand = [&] { return random() % 2 == 0 ? pick() : constants[random() % 10]; };
  for (int k = 0; k < 12; ++k) {
    const Expr a = pick();
    const Expr b = operand();
    const Expr small = mod(a, constants[5 + random() % 4]);
    const Exprs choices{a + b,
                        b - a,
                        small * mod(b, 1 << 20),
                        -small * constants[random() % 9],
                        floor_div(a, b),
                        mod(a, b),
                        floor_div(small, max(b, 1)),
                        apply(Op::TruncDiv, {a, b}),
                        apply(Op::Rem, {a, b}),
                        min(a, b),
                        apply(Op::Abs, {a}),
                        apply(Op::Xor, {small, b}),
                        select(le(a, b), small, operand()),
                        if_else(lt(a, b), operand(), operand()) * 3};
    pool.push_back(choices[random() % choices.size()]);
    if (random() % 2 == 0) pool.back() = max(min(pool.back(), 1LL << 40), -(1LL << 40));
  }
  return pool.back();
}

TEST_P(CompiledExpressions, OfIndicesAgreeWithTheInterpreter) {
  constexpr int64_t threads = 70;
  constexpr int64_t count = 150;
  std::mt19937 random(1);
  Sample sample(GetParam());
  const Var n = sample.scalar("n", Scalar::index(0x7ffffff0));
  const Var far = sample.scalar("far", Scalar::index(-(1LL << 35) - 3));
  sample.head.guards = {within(n, 0, 1LL << 31)};
  const Buffer out = sample.integers("out", std::vector<int64_t>(threads * count));
  sample.each(threads, [&](const Expr& i) {
    for (int64_t k = 0; k < count; ++k) {
      sample.store(out, {i * count + k}, random_index(random, {far, n, i - 35, i}));
    }
  });
  expect_as_interpreted(sample, out);
}

INSTANTIATE_TEST_SUITE_P(, CompiledExpressions,
                         testing::Values(Runner::Cpu, Runner::CudaOnCpu, Runner::Gpu),
                         testing::PrintToStringParamName());

TEST(PrintedExpressions, ComputeASharedPartOnce) {
  Sample sample;
  const Buffer x = sample.array("x", Type::Float64, {Scalar::float64(1)});
  const Expr sine = apply(Op::Sin, {load(x, {0})});
  sample.store(x, {0}, if_else(lt(load(x, {0}), constant(Type::Float64, 0)), sine * sine, -sine));
  EXPECT_EQ(occurrences(emit(sample.function()).host, "tr_sin_f64(t"), 1);
}

TEST(PrintedExpressions, UseNarrowAndPlainArithmeticOnlyWhereItIsProved) {
  Sample sample(Runner::Gpu);
  const Var n = sample.scalar("n", Scalar::index(0));
  const Buffer x = sample.integers("x", std::vector<int64_t>(100));
  sample.each(100, [&](const Expr& i) {
    sample.store(x, {floor_div(i, 7)}, i * 100'000'000);
    sample.store(x, {mod(i, 8)}, floor_div(n, 7));
  });
  const std::string text = emit(sample.function()).device;
  EXPECT_THAT(text, HasSubstr("const int32_t i = 64 * block + thread;"));
  EXPECT_THAT(text, HasSubstr("x[(int32_t)((uint32_t)i / 7)] = (int64_t)100000000 * i;"));
  EXPECT_THAT(text, HasSubstr("x[i & 7] = tr_floor_div_i64(n, 7);"));
}

TEST(PrintedExpressions, BringOnlyTheSupportCodeThatTheyUse) {
  Sample sample;
  const Buffer x = sample.array("x", Type::Float32, {Scalar::float64(1)});
  sample.store(x, {0}, apply(Op::Exp, {load(x, {0})}));
  const std::string text = emit(sample.function()).host;
  EXPECT_THAT(text, HasSubstr("__builtin_expf(x)"));
  EXPECT_THAT(text, Not(HasSubstr("_f64")));
  EXPECT_EQ(occurrences(text, "#include"), 1);
}

}  // namespace
}  // namespace treadle::targets::harness
