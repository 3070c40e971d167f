// Which classes the typed text stands for. Nothing here touches the page.

const LONGEST_NEGATION = "nicht ".length;

const plain = text => text.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, " ").trim();
const unaccented = text => plain(text).normalize("NFD").replace(/[\u0300-\u036f]/g, "");
const leadingCode = name => name.match(/^\d+(?![\p{L}\d]|[.,]\d)/u)?.[0];

// Gives each class the number that stands for it. A code such as "3" or "3 Fees" keeps its own.
export function numbered(classes) {
  const codes = classes.map(({ name }) => leadingCode(name));
  let last = 0;
  const withNumbers = classes.map((choice, index) => {
    if (codes[index] && codes.indexOf(codes[index]) === index) return { ...choice, number: codes[index] };
    do last += 1; while (codes.some(code => Number(code) === last));
    return { ...choice, number: String(last) };
  });
  return withNumbers.sort((a, b) => a.number - b.number);
}

function editDistance(a, b) {
  let above = [...Array(b.length + 1).keys()];
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] !== b[j])));
    above = row;
  }
  return above[b.length];
}

// The classes that are surely meant, the closest first.
function sureMatches(classes, typed, digits) {
  const wanted = unaccented(typed);
  const tests = [
    ({ name }) => name === typed,
    ({ name }) => wanted && plain(name) === plain(typed),
    ({ number }) => number === digits,
    // The code 1 is not the start of the code 12.
    ({ name }) => wanted && !/^\d+$/.test(wanted) && unaccented(name).startsWith(wanted),
  ];
  return tests.flatMap(test => classes.filter(test));
}

// For "1 3", "1,3" or "fees; refund", each part's class or undefined. Null if the text is no list.
function listedClasses(classes, typed, digits) {
  const isNumbers = /^\d+([\s,;]+\d*)+$/.test(digits);
  if (!isNumbers && !/[,;]/.test(typed)) return null;
  const parts = (isNumbers ? digits.split(/[\s,;]+/) : typed.split(/[,;]/)).map(part => part.trim()).filter(Boolean);
  const found = parts.map(part => sureMatches(classes.filter(({ isNone }) => !isNone), part, part)[0]);
  return isNumbers || found.every(Boolean) ? found : null;
}

// The classes to list, the closest first, and those to mark. `isNew` says whether the text could
// name a new class. `digits` is what the same keys give on a keyboard whose top row holds digits.
export function matches(classes, typed, digits, allowsSeveral) {
  const wanted = unaccented(typed), sure = sureMatches(classes, typed, digits);
  const isName = classes.some(({ name }) => plain(name) === plain(typed));
  const several = !isName && listedClasses(classes, typed, digits);
  if (several && (allowsSeveral || !sure.length)) {
    const listed = [...new Set(several.filter(Boolean))];
    const isWhole = several.every(Boolean) && (allowsSeveral || listed.length === 1);
    return { listed, marked: isWhole ? listed : [], isNew: false };
  }
  const hasWords = text => wanted.split(" ").every(word => unaccented(text).includes(word));
  const byWords = [...new Set([
    ...classes.filter(({ name }) => hasWords(name)),
    ...classes.filter(({ name, description = "" }) => hasWords(`${name} ${description}`)),
  ])];
  const bySpelling = classes.filter(({ name }) => wanted.length > 3 && editDistance(wanted, unaccented(name)) <= 2);
  let marked = sure.slice(0, 1);
  if (!sure.length && byWords.length === 1 && /\p{L}/u.test(wanted) && !mayBeOpposite(byWords[0].name, wanted)) marked = byWords;
  return { listed: [...new Set([...sure, ...byWords, ...bySpelling])], marked, isNew: !isName };
}

// "not spam" and "irrelevant" are "spam" and "relevant" after a few more letters.
function mayBeOpposite(name, wanted) {
  const spelt = unaccented(name);
  return spelt.endsWith(wanted) && spelt.length - wanted.length <= LONGEST_NEGATION;
}
