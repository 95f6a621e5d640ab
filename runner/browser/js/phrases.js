// Where a text has a phrase. `runner/text.py` has the same rules, and one table of cases tests both.

// Between inline neighbours that look apart. It ends a word, and also matches nothing: the
// pieces of a price may be boxes of their own.
const GAP = "\u001f";
// Stands for a space that groups the digits of one number, as in "1 200".
const THOUSANDS = "\u202f";
const UNSPACED =
  "\\p{sc=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const DASH = "[\\-\u2010\u2012\u2013\u2212]";
const CURRENCY = "[$¢-¥฿\u20a0-\u20c0]";
const UNIT = `(?:[A-Z]{0,3}${CURRENCY}[ ${GAP}]?|[A-Z]{3} )`;
const AMOUNT = RegExp(`^${UNIT}?\\.?\\d`);
const SIGNED = RegExp(`^${DASH}${UNIT}?\\.?\\d`);
const CONTEXT = 12;

const isLetter = (char) =>
  char < "\x80" ? /[a-z\d]/i.test(char) : RegExp(`[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]`, "v").test(char);

const tidy = (text) =>
  text
    .normalize("NFKC")
    .replace(/[\p{Co}\p{Cf}]/gu, "")
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/\s+/g, " ");
// eslint-disable-next-line no-control-regex -- U+001F is our own mark between two runs of text.
const plain = (text) => text.replace(/[ \u001f\u202f]+/g, " ").trim();

// For one run of text: the numbers of two table cells are not one number.
const withThousands = (text) =>
  text.replace(/(?<![\da-z.,:/]|\d[ -])\d{1,3}(?: \d{3})+(?! ?\d)/gi, (number) => number.replaceAll(" ", THOUSANDS));

const AFTER_A_NUMBER = RegExp(`(?:\\d(?:[%°\u0e00-\u0eff\u2e80-\u9fff]| ?${CURRENCY})?|${DASH})$`);
const AFTER_DIGITS = RegExp(`(?:\\d${GAP}?[.,']${GAP}?|${THOUSANDS}|(?:^| |${CURRENCY})\\.)$`);
const UNIT_AFTER_DASH = RegExp(`(?<=${DASH}${GAP}?)${UNIT}$`);
const ENDS_IN_DASH = RegExp(`${DASH}$`);
const DASH_IN_ITS_OWN_BOX = RegExp(`(?:^| )${DASH}${GAP}$`);

// Whether a dash that touches a number is its sign, and no part of a range, date or code.
const isMinus = (before, dash) => !AFTER_A_NUMBER.test(before) && (dash === "\u2212" || !isLetter(before.slice(-1)));

function startsWhole(before, found) {
  if (isLetter(found[0]) && isLetter(before.slice(-1))) return false;
  if (SIGNED.test(found)) return isMinus(before, found[0]);
  if (!AMOUNT.test(found)) return true;
  const bare = /^\d/.test(found);
  if (bare && AFTER_DIGITS.test(before)) return false;
  const lead = bare ? before.replace(UNIT_AFTER_DASH, "") : before;
  // Before a bare number, a dash in a box of its own is a bullet or a stepper's button.
  if ((!bare || lead !== before) && DASH_IN_ITS_OWN_BOX.test(lead)) return false;
  return !(ENDS_IN_DASH.test(lead) && isMinus(lead.slice(0, -1), lead.at(-1)));
}

// Capitals that CSS draws may be spelled otherwise than the letters that they stand for.
const SPELLINGS = { ß: "(?:ß|ss)", ss: "(?:ß|ss)", i: "[iİı]", ı: "[iİı]", İ: "[iİı]" };

const patternFor = remembered((key, { phrase, wild }) => {
  const parts = tidy(phrase).trim().match(/ss|./gisu) ?? [];
  const source = (part, at) => {
    if (wild && part === "*") return at && at < parts.length - 1 ? "(.+?)" : `([^ ${GAP}]+)`;
    if (part === " ") return `[ ${GAP}${THOUSANDS}]+`;
    if (ENDS_IN_DASH.test(part)) return DASH;
    return SPELLINGS[part] ?? SPELLINGS[part.toLowerCase()] ?? part.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  };
  return { source: parts.map(source).join(`${GAP}?`), ending: parts.slice(-2).join("") };
});

// Each place where a text has a phrase, and not just as a part of a longer word or number.
// With `wild`, a `*` stands for a value, which is captured.
function* occurrences(phrase, text, wild = false) {
  let { source, ending } = patternFor(`${wild} ${phrase}`, { phrase, wild });
  if (!source) return;
  if (isLetter([...ending].at(-1))) {
    // Only the letters that are there: a pattern with all of Unicode's takes 10 ms to compile.
    source += `(?![a-z\\d${[...new Set(text.match(/[^\0-\x7f]/gu))].filter(isLetter).join("")}])`;
  }
  if (/\d$/.test(ending)) source += `(?!${GAP}?[.,]${GAP}?\\d|'\\d{3}|${THOUSANDS})`;
  if (/\d[.,]$/.test(ending)) source += "(?!\\d)";
  const pattern = new RegExp(source, "giu");
  const open = wild && phrase.trim().startsWith("*");
  for (let hit; (hit = pattern.exec(text)); ) {
    if (open || startsWhole(text.slice(Math.max(hit.index - CONTEXT, 0), hit.index), hit[0])) yield hit;
    else pattern.lastIndex = hit.index + [...hit[0]][0].length;
  }
}

const firstOccurrence = (phrase, text, wild) => occurrences(phrase, text, wild).next().value;
