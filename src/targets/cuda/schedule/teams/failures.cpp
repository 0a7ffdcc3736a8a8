#include "targets/cuda/schedule/teams/failures.h"

#include "ir/visit.h"

namespace treadle::cuda {

using namespace ir;

Failures::Failures(Builder& builder, const Stmt& work)
    : builder_(builder), number_(builder.cell("failed", 0)) {
  walk(work, [&](const Stmt& stmt) {
    while (stmt.is<Check>() && details_.size() < stmt.as<Check>()->details.size())
      details_.push_back(builder.cell("detail", 0));
  });
}

void Failures::add_deferring(const Stmt& share) {
  builder_.add(Block{end_, rewrite(share, [&](const Stmt& stmt) {
                       const auto* check = stmt.as<Check>();
                       if (check == nullptr) return stmt;
                       Check later{boolean(false), check->exception, check->message};
                       Builder note(stmt.where());
                       note.when(negation(check->condition), [&] {
                         for (size_t k = 0; k < check->details.size(); ++k) {
                           note.store(details_[k], {}, check->details[k]);
                           later.details.push_back(load(details_[k]));
                         }
                         note.store(number_, {}, checks_.size() + 1);
                         note.add(Leave{end_});
                       });
                       later.condition = ne(load(number_), checks_.size() + 1);
                       checks_.emplace_back(later, stmt.where());
                       return note.finish();
                     })});
}

Expr Failures::noted() const { return ne(load(number_), 0); }

void Failures::raise(const Expr& anywhere, const Label& quit) {
  builder_.when(anywhere, [&] {
    builder_.add(seq(checks_));
    builder_.add(Leave{quit});
  });
}

}  // namespace treadle::cuda
