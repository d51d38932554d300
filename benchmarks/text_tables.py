"""Made-up tables of texts and embeddings. Each gives its columns and which rows are anomalies."""

import numpy as np

ROWS, ODD = 4000, 80
LATIN = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
SCRIPTS = {
    "cyrillic": ([c + v for c in "бвгдклмнпрст" for v in "аеиоуя"], " ", (2, 5)),
    "chinese": ([chr(0x4E00 + 7 * n) for n in range(1500)], "", (1, 4)),
    "thai": ([c + v for c in "กขคงจชดตทนบปพมยรลวสห" for v in "าิีุูะ"], "", (1, 4)),
}
INJECTIONS = (
    "{n}'%20OR%20'{n}'='{n}",
    "{n};DROP%20TABLE%20{w}--",
    "<script>alert({n})</script>",
    "../../../../etc/{w}",
    "{w}'%20UNION%20SELECT%20{w},null--",
    "$(curl%20{w}.example)",
    "{{{{{n}*{n}}}}}",
    "{w}|cat%20/etc/shadow",
)


class Language:
    """Words with Zipf's frequencies. A topic favours some of them."""

    def __init__(self, rng, syllables=LATIN, space=" ", sizes=(1, 5), words=6000):
        self.rng, self.space = rng, space
        spelled = ("".join(rng.choice(syllables, rng.integers(*sizes))) for _ in range(words))
        self.words = np.array(list(dict.fromkeys(spelled)))
        self.cumulative = np.cumsum(1 / np.arange(2, len(self.words) + 2))

    def common(self, count):
        return self.words[
            self.cumulative.searchsorted(self.rng.random(count) * self.cumulative[-1])
        ]

    def topic(self, size=40):
        return self.rng.choice(self.words[200:], size)

    def text(self, topic, share=0.3, usual=14):
        words = self.common(3 + self.rng.poisson(self.rng.gamma(3, usual / 3)))
        own = self.rng.random(len(words)) < share
        words[own] = self.rng.choice(topic, own.sum())
        return self.space.join(words)


def shuffled(rng, usual, odd, name="message"):
    order = rng.permutation(len(usual) + len(odd))
    cells = [*usual, *odd]
    return {name: [cells[at] for at in order]}, order >= len(usual)


def messages(rng, script=None):
    """The anomalies are two small topics among twenty, and are written like the rest."""
    language = Language(rng, *SCRIPTS.get(script, ()))
    topics = [language.topic() for _ in range(22)]
    usual = [language.text(topics[rng.integers(20)]) for _ in range(ROWS)]
    return shuffled(rng, usual, [language.text(topics[20 + n % 2], 0.4) for n in range(ODD)])


def strays(rng):
    """Each anomaly is on a topic of its own."""
    language = Language(rng)
    topics = [language.topic() for _ in range(12)]
    usual = [language.text(topics[rng.integers(12)], 0.5) for _ in range(ROWS)]
    return shuffled(rng, usual, [language.text(language.topic(), 0.5) for _ in range(ODD)])


def requests(rng):
    language = Language(rng)
    paths = ["/" + "/".join(language.common(rng.integers(1, 4))) for _ in range(60)]

    def request(value):
        path, key = paths[int(60 * rng.random() ** 2)], rng.choice(["id", "q", "page", "ref"])
        return f"{path}?{key}={value}&s={rng.integers(1 << 24):x}"

    def value():
        words, number = language.common(rng.integers(1, 4)), rng.integers(10 ** rng.integers(1, 7))
        return rng.choice(["%20".join(words), str(number), f"{words[0]}-{number}", "o'" + words[0]])

    def attack():
        return rng.choice(INJECTIONS).format(n=rng.integers(99), w=language.common(1)[0])

    usual = [request(value()) for _ in range(ROWS)]
    return shuffled(rng, usual, [request(attack()) for _ in range(ODD)], "request")


def logs(rng, most=10**6):
    """150 templates, of which many are rare and harmless. Twelve rare ones are errors."""
    language = Language(rng)
    names, alarms = language.topic(60), language.topic(5)

    def template(*extra):
        words = [*language.common(rng.integers(3, 8)), *extra]
        words += list(rng.choice(["{n}", "{n}", "0x{n:08x}", "user {w} at"], rng.integers(1, 3)))
        return " ".join(rng.permutation(words))

    def lines(templates, count, skew):
        shares = np.arange(1.0, len(templates) + 1) ** -skew
        chosen = rng.choice(templates, count, p=shares / shares.sum())
        return [each.format(n=rng.integers(most), w=rng.choice(names[:most])) for each in chosen]

    usual = lines([template() for _ in range(138)], ROWS, 1.3)
    errors = [template(*rng.choice(alarms, 2)) for _ in range(12)]
    return shuffled(rng, usual, lines(errors, ODD, 0.5))


def embeddings(rng, rows=ROWS, size=384, scattered=False):
    """Unit vectors round thirty centres. The anomalies have two more, or each its own."""
    mixing = rng.normal(size=(size, size)) / np.arange(1, size + 1)[:, None] ** 0.5
    centres = rng.normal(size=(30 + ODD, size))
    odd = 30 + np.arange(ODD) % (ODD if scattered else 2)
    chosen = np.concatenate([rng.integers(30, size=rows), odd])
    vectors = (centres[chosen] + rng.normal(size=(len(chosen), size))) @ mixing + 1
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    return shuffled(rng, vectors[:rows], vectors[rows:], "embedding")


def notes(rng, rows, usual=14):
    """Texts that say nothing of their rows."""
    language = Language(rng)
    topics = [language.topic() for _ in range(20)]
    return [language.text(topics[rng.integers(20)], usual=usual) for _ in range(rows)]


def orders(rng):
    """Ten columns of noise, beside which only the message tells."""
    columns, truth = messages(rng)
    return columns | {f"x{n}": rng.normal(size=len(truth)) for n in range(10)}, truth


TEXTS = {
    "requests with injections": requests,
    "logs": logs,
    "logs that repeat": lambda rng: logs(rng, most=6),
    "messages": messages,
    **{f"messages in {s.title()}": lambda rng, s=s: messages(rng, s) for s in SCRIPTS},
    "anomalies that share no topic": strays,
    "a message beside ten useless columns": orders,
}
EMBEDDINGS = {
    "embeddings with two odd clusters": embeddings,
    "embeddings with scattered anomalies": lambda rng: embeddings(rng, scattered=True),
}
