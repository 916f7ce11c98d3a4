FROM node:22-slim AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/examples/bank /app/examples/bank
RUN install -d -o node -g node /lake /data
USER node
WORKDIR /home/node
EXPOSE 7433
ENTRYPOINT ["node", "/app/dist/cli.js"]
CMD ["serve"]
