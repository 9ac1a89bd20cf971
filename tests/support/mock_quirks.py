"""Run `illocute` against librdkafka's mock broker, which garbles its answer to the newer ApiVersions requests."""

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from illocute_stream.cli import main

CLIENT_OPTIONS = {"api_version": (2, 3)}


def main_on_mock():
    for client in (KafkaAdminClient, KafkaConsumer, KafkaProducer):
        client.DEFAULT_CONFIG.update(CLIENT_OPTIONS)
    main()


if __name__ == "__main__":
    main_on_mock()
