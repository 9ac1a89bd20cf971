apiVersion: 1

providers:
  - name: Illocute
    type: file
    folder: Illocute
    options:
      path: /etc/grafana/dashboards
