// Sentences: how good the model is, and why its rule gave an answer.

const MOST_LISTED = 5;
const MOST_DIGITS = 4;
const TITLES = { mean_f1: "mean F1", micro_f1: "micro-F1", macro_f1: "macro-F1", roc_auc: "ROC AUC" };

export const quoted = (name) => `“${name}”`;
export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const stated = (rate) => `${Number((100 * rate).toFixed(3))}%`;
const titleOf = (metric) => TITLES[metric] ?? metric.replaceAll("_", " ");
const own = (named, label) => (named && Object.hasOwn(named, label) ? named[label] : null);

export function listed(items) {
  const shown = items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED), `${items.length - MOST_LISTED} more`] : items;
  return new Intl.ListFormat("en-GB").format(shown);
}

function quality({ estimate, rule, task, positive, cost_baseline: cheapest }) {
  if (!estimate) return "It has no estimate, so its answers and probabilities are unchecked.";
  const { metric, coverage, accuracy_when_answered: right, recall, precision } = estimate;
  if (estimate.mean_cost != null) {
    const figure = (cost) => Number(cost.toPrecision(3));
    const guess = cheapest ? `, against ${figure(cheapest.mean_cost)} for always answering ${quoted(cheapest.label)}` : "";
    const finds = estimate.sensitivity == null ? "" : ` It should find ${percent(estimate.sensitivity)} of the ${quoted(positive)} rows.`;
    return `Expect a mean cost of ${figure(estimate.mean_cost)} a row${guess}. A usual mistake costs 1.${finds}`;
  }
  if (coverage != null && right != null) {
    return `Expect it to answer ${percent(coverage)} of new rows, and ${percent(right)} of those answers to be right.`;
  }
  if (recall != null && precision != null && (rule.kind === "cut" || task === "multi-label")) {
    const what = rule.kind === "cut" ? `${quoted(Object.keys(rule.cuts)[0])} rows` : "true labels";
    return `Expect it to find ${percent(recall)} of the ${what}, and ${percent(precision)} of its finds to be right.`;
  }
  const [top] = estimate.levels ?? [];
  const steps = estimate.mean_absolute_error;
  const more = top?.accuracy ? `, and ${percent(top.accuracy)} at the top level` : steps == null ? "" : `, and to be ${steps.toFixed(2)} steps off on average`;
  if (task !== "multi-label") return `Expect ${percent(estimate.accuracy)} of its answers to be right${more}.`;
  return estimate[metric] == null ? "" : `Expected ${titleOf(metric)}: ${estimate[metric].toFixed(3)}, where 1 is perfect.`;
}

export function about(model) {
  if (model.targets) return Object.entries(model.targets).map(([name, own]) => `On ${quoted(name)}: ${quality(own)}`).join(" ");
  const [rows, labels] = [model.rows, model.labels.length].map((count) => count.toLocaleString("en"));
  if (!model.estimate) return `${quality(model)} Trained from a list of ${labels} classes.`;
  return `${quality(model)} Trained on ${rows} rows with ${labels} labels (${model.method}).`.trim();
}

// The probability that this label must pass, or null if it has no such cut.
export function cutOf(rule, label) {
  let cut = own(rule.cuts, label);
  if (rule.abstain_below == null) return cut;
  if (cut == null && rule.cuts) cut = 1 - Object.values(rule.cuts)[0];
  return Math.max(cut ?? 0, rule.abstain_below);
}

// As many decimals as it takes to tell each probability from its cut.
export function digitsFor(rule, chances) {
  const blurs = (digits) => chances.some(([label, chance]) => {
    const cut = cutOf(rule, label);
    return cut != null && [chance, 0, 1].some((other) => percent(other, digits) === percent(cut, digits));
  });
  let digits = 1;
  while (digits < MOST_DIGITS && blurs(digits)) digits++;
  return digits;
}

export function expectedCost({ costs }, probabilities, label) {
  const extra = costs.map(([truth, answer, cost]) => (answer === label ? probabilities[truth] * (cost - (truth !== answer)) : 0));
  return extra.reduce((sum, part) => sum + part, 1 - probabilities[label]);
}

// The label that the rule prefers before any cut for abstaining, or null if probabilities do not show it.
export function favourite(rule, chances) {
  if (rule.kind === "scores") return null;
  const [positive, cut] = Object.entries(rule.cuts ?? {})[0] ?? [];
  const weight = (label) => own(rule.weights, label) ?? (cut == null ? 1 : 1 / (label === positive ? cut : 1 - cut));
  return chances.reduce((best, next) => (next[1] * weight(next[0]) > best[1] * weight(best[0]) ? next : best))[0];
}

function purpose({ target, decision, estimate, rule }, isAbstaining) {
  const cuts = rule.kind === "cuts" && !target && !decision ? "Each label has its own cut," : "The cut was";
  if (decision?.threshold != null) return `${cuts} set by whoever trained the model.`;
  if (!estimate) return "No labelled rows chose the cuts, so they are unchecked.";
  if (!target || (target.kind === "accuracy") !== isAbstaining) return `${cuts} chosen for the best ${titleOf(estimate.metric)}.`;
  const what = rule.kind === "cut" ? quoted(Object.keys(rule.cuts)[0]) : null;
  const aim = {
    accuracy: `${stated(target.rate)} of the answers are right`,
    recall: `${stated(target.rate)} of the ${what ? `${what} rows` : "true labels"} are found`,
    precision: `${stated(target.rate)} of the ${what ? `${what} answers` : "labels given"} are right`,
  }[target.kind];
  return target.reachable ? `${cuts} chosen so that ${aim}.` : `The aim was that ${aim}. No cut met it, and this one came closest.`;
}

// For each kind of rule, the sentences that explain its answer.
const REASONS = {
  likeliest: ({ model, found }) => (model.rule.abstain_below ? [] : [`${quoted(found.labels[0])} is the likeliest label.`]),
  mean: () => ["The answer follows the mean of the grades’ probabilities, so it need not be the likeliest grade."],
  scores: () => ["This model decides by raw scores, so its answer need not follow the order of the probabilities."],
  top: ({ model }) => [`This model always gives its ${model.rule.top === 1 ? "best-scoring label" : `${model.rule.top} best-scoring labels`}, even unlikely ones.`],
  cut({ model, found, figure }) {
    const [[label, cut]] = Object.entries(model.rule.cuts);
    const isGiven = found.labels[0] === label;
    if (model.rule.abstain_below) return [`It leans to ${quoted(label)} above ${figure(cut)}.`, purpose(model, false)];
    const place = `${quoted(label)} is at ${figure(found.probabilities[label])}, ${isGiven ? "above" : "not above"} its cut of ${figure(cut)}`;
    const isLikelier = found.probabilities[found.labels[0]] >= 0.5;
    return [`${place}${isLikelier ? "" : `, so the answer is ${quoted(found.labels[0])} though it is the less likely`}.`, purpose(model, false)];
  },
  weights: ({ model, found }) => [
    `${quoted(found.labels[0])} comes first once each probability is multiplied by its label’s weight.`,
    `Rarer labels weigh more, for the best ${titleOf(model.estimate.metric)}.`,
  ],
  costs({ model: { rule }, found: { labels: [label], probabilities }, chances: [[likeliest]], figure }) {
    const [positive, cut] = Object.entries(rule.cuts)[0] ?? [];
    const risk = ([truth, , cost]) => probabilities[truth] * cost;
    const [worst] = rule.costs.filter(([truth, answer]) => answer === likeliest && truth !== answer).sort((a, b) => risk(b) - risk(a));
    return [
      `${quoted(label)} is the answer with the lowest expected cost${label === likeliest ? "" : `, though ${quoted(likeliest)} is likelier`}.`,
      worst && label !== likeliest ? `Answering ${quoted(likeliest)} when the truth is ${quoted(worst[0])} costs ${worst[2]}, where a usual mistake costs 1.` : "",
      cut == null ? "" : `These costs put the cut for ${quoted(positive)} at ${figure(cut)}.`,
    ];
  },
  cuts({ model, found, chances, figure }) {
    const { rule } = model;
    const [label, chance] = chances.find(([name]) => !found.labels.includes(name)) ?? [];
    const isPassedOver = label != null && (!found.labels.length || found.labels.some((name) => found.probabilities[name] < chance));
    const isBarred = chances.some(([name, its]) => !found.labels.includes(name) && its > rule.cuts[name]);
    return [
      found.labels.length || isBarred ? "A label is given when its probability is above its cut." : "No label is above its cut.",
      isPassedOver && chance <= rule.cuts[label] ? `${quoted(label)} is at ${figure(chance)}, and needs more than ${figure(rule.cuts[label])}.` : "",
      isBarred ? `Only a row’s ${rule.depth} best-scoring labels can be given.` : "",
      purpose(model, false),
    ];
  },
};

// Why the model answered as it did. `chances` are the labels with their probabilities, the likeliest first.
export function reason(model, found, chances, digits) {
  const { rule } = model;
  const figure = (share) => percent(share, digits);
  if (found.reason === "unfamiliar") {
    return "This is too unlike what the model was trained on. The cut for that was chosen to turn away up to about " +
      `${stated(model.reject_unfamiliar)} of ordinary rows. The probabilities below assume that a label fits, so do not rely on them.`;
  }
  if (found.path) {
    if (!rule.abstain_below) return rule.kind === "path" ? "This path is the one that should be right at the most levels." : "";
    const outcome = found.abstained ? "No level is" : "The answer goes down for as long as it is";
    const limit = rule.deepest && !found.abstained ? `, but not below level ${rule.deepest}` : "";
    return `${outcome} above the cut of ${figure(rule.abstain_below)}${limit}. ${purpose(model, true)}`;
  }
  const sentences = found.abstained ? [] : REASONS[rule.kind]({ model, found, chances, figure });
  if (rule.abstain_below) {
    const label = found.labels[0] ?? favourite(rule, chances);
    const place = label == null ? "The label with the best score is" : `${found.abstained ? "The best guess, " : ""}${quoted(label)}${found.abstained ? "," : ""} is at ${figure(found.probabilities[label])},`;
    const cut = label == null ? rule.abstain_below : cutOf(rule, label);
    sentences.unshift(`${place} ${found.abstained ? "not above" : "above"} the cut of ${figure(cut)} that an answer needs.`, purpose(model, true));
  }
  return sentences.filter(Boolean).join(" ");
}
