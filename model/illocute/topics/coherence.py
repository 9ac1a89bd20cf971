"""Choose the number of topics by C_v coherence (Röder, Both and Hinneburg 2015), as section 3.4 of the paper does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

from illocute.pages.charts import Chart, Series
from illocute.topics.fitting import Documents
from illocute.topics.lda import TopicModel, content_words

CANDIDATES = range(10, 101, 10)
_TOP_WORDS = 10


@dataclass(frozen=True)
class Choice:
    best: TopicModel
    coherence: dict[int, float]  # by the number of topics

    def plot(self) -> str:
        """An SVG file."""
        points = Series("C_v", list(self.coherence.items()))
        title = f"Coherence is highest at {len(self.best)} topics"
        return Chart(title, "Topics", "Mean C_v coherence", [points], x_ticks=list(self.coherence)).svg()


def choose_topics(conversations: Sequence[str], seed: int, candidates: Iterable[int] = CANDIDATES) -> Choice:
    documents = Documents(conversations)
    models = [documents.fit(count, seed) for count in candidates]
    # The window slides over stop words too, so that it spans as much of a conversation as it says.
    texts = list(map(content_words, conversations))
    top_words = [[model.top_words(topic, _TOP_WORDS) for topic in range(len(model))] for model in models]
    measure = CoherenceModel.for_topics(top_words, texts=texts, dictionary=Dictionary(texts), processes=1)
    means = [float(mean) for _, mean in measure.compare_model_topics(top_words)]
    return Choice(models[means.index(max(means))], dict(zip(map(len, models), means, strict=True)))
