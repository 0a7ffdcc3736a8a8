#include "ir/verify.h"

#include "ir/harness.h"
#include "support/error.h"

namespace treadle::ir {
namespace {

using namespace harness;

class Verify : public testing::Test, public Example {
 public:
  void expect_refused(const Stmt& body, const std::string& reason) const {
    EXPECT_THAT([&] { verify(head.with_body(body)); },
                testing::ThrowsMessage<InternalError>(testing::HasSubstr(reason)));
  }
  static Stmt in_kernel(const Stmt& body) {
    return Map{{{Var("thread"), 0, 32, Schedule::BlockX}}, body};
  }

  Buffer a = array("a", {4});
  Buffer b{"b", Type::Float64, 1};
  Buffer slot{"slot", Type::Float64, 0};
  Var i{"i"};
  Stmt store_at_i = Store{a, {i}, real(1)};
};

TEST_F(Verify, QuotesTheStatementAtFault) { expect_refused(store_at_i, "at a[i] = 1.0"); }

TEST_F(Verify, SymbolsAreDeclaredOnceAndUsedInScope) {
  expect_refused(seq({Loop{{i, 0, 4}, {}}, store_at_i}), "'i' is not in scope");
  expect_refused(seq({If{lt(real(0), load(a, {0})), Let{i, 0}}, store_at_i}), "not in scope");
  expect_refused(seq({Loop{{i, 0, 4}, {}}, Loop{{i, 0, 4}, {}}}), "'i' is declared twice");
  expect_refused(Map{{{i, 0, 4}, {Var("j"), 0, i}}, {}}, "'i' is not in scope");
}

TEST_F(Verify, AnExpressionThatWasGoodIsCheckedAgainElsewhere) {
  const Stmt store_after_i = Store{a, {i + 1}, real(1)};
  expect_refused(seq({Loop{{i, 0, 3}, store_after_i}, store_after_i}), "'i' is not in scope");
  head.storage = Storage::Device;
  const Expr first = load(a, {0});
  const Stmt on_host = Let{Var("first", Type::Float64), first};
  expect_refused(seq({in_kernel(Store{a, {1}, first}), on_host}), "host code cannot touch it");
}

TEST_F(Verify, TypesAndRanksAgree) {
  expect_refused(Store{a, {0}, 1}, "has type int64, not float64");
  expect_refused(Store{a, {0, 0}, real(1)}, "one int64 index for each dimension");
  expect_refused(Let{i, Expr(Type::Int64, Op::Add, {1, real(1)})}, "operands that it cannot take");
  expect_refused(Allocate{b, Layout::dense({2, 2})}, "one extent and one stride");
  expect_refused(Store{a, {0}, real(1), Op::Sub}, "cannot be atomic");
  expect_refused(Check{boolean(false), "ValueError", "{} and {}", {1}}, "does not fit its details");
  expect_refused(Check{boolean(false), "ValueError", "{:999999999}", {1}}, "does not fit");
  expect_refused(Allocate{Buffer("c", Type::Bool, 2), {{1, real(2)}, {1, 1}}}, "at c = host bool");
}

TEST_F(Verify, NoJumpCrossesAMap) {
  const Label out("out");
  expect_refused(Block{out, Map{{{i, 0, 4}}, Leave{out}}}, "a Leave needs its Block");
  expect_refused(Map{{{i, 0, 4}}, Return{}}, "no Return crosses");
}

TEST_F(Verify, SchedulesStandWhereTheyMay) {
  expect_refused(Loop{{i, 0, 4, Schedule::Threads}, {}}, "a Loop runs in order");
  expect_refused(Map{{{i, 1, 4, Schedule::Threads}}, {}}, "starts at 0");
  expect_refused(Map{{{i, 0, 4, Schedule::GridX}, {Var("j"), 0, 4}}, {}}, "all axes of a kernel");
  expect_refused(in_kernel(in_kernel({})), "a Map in a kernel has no schedule");
  expect_refused(Barrier{Barrier::Scope::Block}, "stands in a kernel");
}

TEST_F(Verify, StorageStaysOnItsSide) {
  head.storage = Storage::Device;
  const Stmt store_b = Store{b, {0}, real(1)};
  const auto allocation = [&](Storage storage) { return Allocate{b, Layout::dense({4}), storage}; };
  expect_refused(seq({allocation(Storage::Device), store_b}), "host code cannot touch it");
  expect_refused(seq({allocation(Storage::Host), in_kernel(store_b)}), "a kernel cannot touch it");
  expect_refused(seq({allocation(Storage::Register), in_kernel(store_b)}), "kernel cannot touch");
  expect_refused(allocation(Storage::Shared), "Shared memory is a kernel's");
  expect_refused(in_kernel(allocation(Storage::Device)), "memory of its own");
}

TEST_F(Verify, SlotsAreOnlyBoundAndAliased) {
  expect_refused(seq({Slot{slot}, Store{slot, {}, real(1)}}), "is a Slot");
  expect_refused(Bind{a, a, 0}, "only a Slot is bound");
  expect_refused(Free{a}, "no hold to end");
}

}  // namespace
}  // namespace treadle::ir
